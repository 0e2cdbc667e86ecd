#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "sim/check/race/access_record.hpp"
#include "sim/machine/block_batch/block_trace.hpp"

namespace lanewise::sim {

/// The bytes of an allocation that a block has accessed, as sorted, disjoint ranges.
class BlockFootprint {
 public:
  /// Reuses the ranges if `allocation_trace` has the same signature as in the previous call.
  void assign(const BlockTrace& trace, const AllocationTrace& allocation_trace);

  /// Returns whether `predicate(line, word_mask)` holds for every cache line. Stops at the first
  /// failure.
  template <class Predicate>
  bool all_of_lines(Predicate predicate) const {
    for (const auto [start, end] : ranges_) {
      for (u32 offset = start + shift_; offset != end + shift_;) {
        const u32 byte_count = std::min(end + shift_ - offset, kLineBytes - offset % kLineBytes);
        if (!predicate(offset / kLineBytes, make_word_mask(offset % kLineBytes, byte_count)))
          return false;
        offset += byte_count;
      }
    }
    return true;
  }

 private:
  struct OffsetRange {
    u32 start;
    u32 end;
  };

  /// Rounded outward to word boundaries.
  std::vector<OffsetRange> ranges_;
  u32 shift_ = 0;
  TraceSignature signature_;
};

/// One bit per word of an allocation, set once a block has acquired the word. Acquisition is
/// thread-safe and lock-free.
class WordOwnershipBitmap {
 public:
  WordOwnershipBitmap() = default;
  explicit WordOwnershipBitmap(u64 size_bytes)
      : pages_(size_bytes / kLineBytes / kLinesPerPage + 1) {}
  WordOwnershipBitmap(const WordOwnershipBitmap& other);
  WordOwnershipBitmap(WordOwnershipBitmap&& other) noexcept = default;
  WordOwnershipBitmap& operator=(const WordOwnershipBitmap& other) {
    return *this = WordOwnershipBitmap(other);
  }
  WordOwnershipBitmap& operator=(WordOwnershipBitmap&& other) noexcept;
  ~WordOwnershipBitmap();

  /// Returns false if another block owns any word in `word_mask`.
  bool try_acquire_words(u32 line, u32 word_mask) {
    Page* page = pages_[line / kLinesPerPage].load(std::memory_order_acquire);
    if (page == nullptr) page = allocate_page(line / kLinesPerPage);
    return (std::atomic_ref((*page)[line % kLinesPerPage])
                .fetch_or(word_mask, std::memory_order_relaxed) &
            word_mask) == 0;
  }
  /// The next two functions must not run concurrently with `try_acquire_words`.
  u32 get_owned_words(u32 line) const {
    const Page* page = pages_[line / kLinesPerPage].load(std::memory_order_relaxed);
    return page != nullptr ? (*page)[line % kLinesPerPage] : 0;
  }
  void release_line(u32 line) { (*pages_[line / kLinesPerPage].load())[line % kLinesPerPage] = 0; }

 private:
  static constexpr u32 kLinesPerPage = 1024;
  using Page = std::array<u32, kLinesPerPage>;

  Page* allocate_page(u32 index);

  std::vector<std::atomic<Page*>> pages_;
};

}  // namespace lanewise::sim
