#include "sim/check/race/word_ownership.hpp"

#include <algorithm>
#include <utility>

#include "sim/machine/memory/address_windows.hpp"

namespace lanewise::sim {

void BlockFootprint::assign(const BlockTrace& trace, const AllocationTrace& allocation_trace) {
  shift_ = static_cast<u32>(allocation_trace.shift);
  if (std::exchange(signature_, allocation_trace.signature) == allocation_trace.signature &&
      allocation_trace.signature != TraceSignature{})
    return;
  ranges_.clear();
  for (const TraceEntry& entry : allocation_trace.entries) {
    const AccessPattern& pattern = trace.patterns[entry.pattern_id];
    pattern.for_each_span(entry.first_offset, pattern.lanes, [&](u32 offset, u32 byte_count) {
      const OffsetRange range{offset / kWordBytes * kWordBytes,
                              round_up(offset + byte_count, kWordBytes)};
      if (!ranges_.empty() && ranges_.back().end == range.start) {
        ranges_.back().end = range.end;
      } else {
        ranges_.push_back(range);
      }
    });
  }
  std::ranges::sort(ranges_, {}, &OffsetRange::start);
  auto last = ranges_.begin();
  for (const OffsetRange& range : ranges_) {
    if (range.start > last->end) *++last = range;
    last->end = std::max(last->end, range.end);
  }
  ranges_.erase(last + 1, ranges_.end());
}

WordOwnershipBitmap::WordOwnershipBitmap(const WordOwnershipBitmap& other)
    : pages_(other.pages_.size()) {
  for (std::size_t index = 0; index < pages_.size(); ++index) {
    if (const Page* page = other.pages_[index]) pages_[index] = new Page(*page);
  }
}

WordOwnershipBitmap& WordOwnershipBitmap::operator=(WordOwnershipBitmap&& other) noexcept {
  pages_.swap(other.pages_);
  return *this;
}

WordOwnershipBitmap::~WordOwnershipBitmap() {
  for (const Page* page : pages_) delete page;
}

WordOwnershipBitmap::Page* WordOwnershipBitmap::allocate_page(u32 index) {
  auto new_page = std::make_unique<Page>();
  Page* existing_page = nullptr;
  return pages_[index].compare_exchange_strong(existing_page, new_page.get()) ? new_page.release()
                                                                              : existing_page;
}

}  // namespace lanewise::sim
