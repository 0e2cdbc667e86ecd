#include "sim/machine/memory/speculative_memory.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace lanewise::sim {

namespace {

constexpr u32 kHalfLineBytes = SpeculativeMemory::kLineBytes / 2;

/// Copies the bytes of a half line whose bit is set in `byte_mask`.
void copy_masked_bytes(std::byte* destination, const std::byte* source, u64 byte_mask) {
  if (byte_mask == ~u64{0}) {
    std::memcpy(destination, source, kHalfLineBytes);
    return;
  }
  while (byte_mask != 0) {
    const int first = std::countr_zero(byte_mask);
    std::memcpy(destination + first, source + first, std::countr_one(byte_mask >> first));
    byte_mask &= byte_mask + (u64{1} << first);
  }
}

}  // namespace

SpeculativeMemory::SpeculativeMemory(const GlobalMemory& origin, u32 shard_count)
    : origin_(origin), shards_(shard_count) {
  for (const Allocation& allocation : origin.get_allocations()) {
    allocations_.push_back({this, &allocation, static_cast<u32>(allocations_.size())});
  }
}

GlobalMemory SpeculativeMemory::make_view() {
  std::vector<Allocation> views;
  views.reserve(allocations_.size());
  for (SpeculativeAllocation& allocation : allocations_) views.emplace_back(allocation);
  return {std::move(views), origin_.get_allocator_state()};
}

void SpeculativeMemory::reset(const std::vector<bool>& tracks_reads) {
  for (SpeculativeAllocation& allocation : allocations_) {
    allocation = {this, allocation.origin, allocation.index, tracks_reads[allocation.index]};
  }
  for (Shard& shard : shards_) {
    shard.reads.clear();
    shard.written_lines.clear();
    shard.reductions.clear();
  }
  group_indices_.clear();
  line_groups_.clear();
  line_writes_.clear();
  logged_access_count_ = 0;
}

std::size_t SpeculativeMemory::get_size_bytes() const {
  return line_writes_.size() * kLineBytes +
         (line_writes_.size() + logged_access_count_) * sizeof(LineAccess) +
         line_groups_.size() * sizeof(LineGroup);
}

// All lines of a page go to one shard, because a write may replace the page (copy-on-write).
SpeculativeMemory::Shard& SpeculativeMemory::get_shard(u64 key) {
  const u32 page = get_line_offset(key) / Allocation::kPageBytes;
  return shards_[(page + page / 64 + 5 * get_allocation_index(key)) & (shards_.size() - 1)];
}

SpeculativeMemory::LineAccess SpeculativeMemory::make_line_access(u32 allocation_index, u32 offset,
                                                                  u32 size) {
  return {~LineMask{0} >> (kLineBytes - size) << offset % kLineBytes,
          make_line_key(allocation_index, offset)};
}

template <class Callback>
void SpeculativeMemory::for_each_line_access(u32 allocation_index, const LaneOffsets& offsets,
                                             LaneMask lanes, Callback callback) {
  LineAccess pending{0, make_line_key(allocation_index, offsets[lanes.get_first_lane()])};
  offsets.pattern.for_each_span(offsets.first_offset, lanes, [&](u32 offset, u32 bytes) {
    for (const u32 end = offset + bytes; offset != end;) {
      const u32 size = std::min(end - offset, kLineBytes - offset % kLineBytes);
      const LineAccess next = make_line_access(allocation_index, offset, size);
      if (next.key != pending.key) callback(std::exchange(pending, next));
      pending.byte_mask |= next.byte_mask;
      offset += size;
    }
  });
  callback(pending);
}

void SpeculativeMemory::select_line_group(SpeculativeAllocation& allocation, u32 start) {
  allocation.is_written = true;
  allocation.cached_group_offset = start;
  allocation.cached_group_index =
      group_indices_.find_or_insert(make_line_key(allocation.index, start));
  if (allocation.cached_group_index == line_groups_.size())
    line_groups_.emplace_back().fill(kNoLine);
}

u32 SpeculativeMemory::add_line(SpeculativeAllocation& allocation, u32 start) {
  const auto line = static_cast<u32>(line_writes_.size());
  const u64 key = make_line_key(allocation.index, start);
  line_writes_.emplace_back().key = key;
  get_shard(key).written_lines.push_back(line);
  if (line / kLinesPerChunk == chunks_.size())
    chunks_.push_back(std::make_unique_for_overwrite<Chunk>());
  const std::byte* const source = allocation.origin->get_read_pointer(start);
  if (const u64 remaining_bytes = allocation.origin->size() - start;
      remaining_bytes >= kLineBytes) {
    std::memcpy(get_line_data(line), source, kLineBytes);
  } else {
    std::memcpy(get_line_data(line), source, remaining_bytes);
  }
  return line;
}

u64 SpeculativeMemory::get_written_mask(const SpeculativeAllocation& allocation, u32 offset,
                                        u32 size) const {
  const u32 line = allocation.is_written ? find_line(allocation, offset) : kNoLine;
  if (line == kNoLine) return 0;
  const LineMask requested_mask = make_line_access(allocation.index, offset, size).byte_mask;
  return static_cast<u64>((line_writes_[line].byte_mask & requested_mask) >> offset % kLineBytes);
}

void SpeculativeMemory::record_read(SpeculativeAllocation& allocation, const LaneOffsets& offsets) {
  allocation.is_read = true;
  if (!allocation.tracks_reads) return;
  for_each_line_access(allocation.index, offsets, offsets.pattern.lanes,
                       [&](const LineAccess& access) {
                         std::vector<LineAccess>& reads = get_shard(access.key).reads;
                         if (!reads.empty() && reads.back().key == access.key) {
                           reads.back().byte_mask |= access.byte_mask;
                         } else {
                           reads.push_back(access);
                           ++logged_access_count_;
                         }
                       });
}

void SpeculativeMemory::record_write(SpeculativeAllocation& allocation, const LaneOffsets& offsets,
                                     LaneMask lanes) {
  for_each_line_access(allocation.index, offsets, lanes, [&](const LineAccess& access) {
    const u32 line = find_or_add_line(allocation, get_line_offset(access.key));
    line_writes_[line].byte_mask |= access.byte_mask;
  });
}

bool SpeculativeMemory::can_defer_reduction(const SpeculativeAllocation& allocation,
                                            const LaneOffsets& offsets) const {
  const ByteSet& uninitialized = allocation.origin->get_uninitialized_bytes();
  if (!allocation.is_written && uninitialized.empty()) return true;
  const u32 size = offsets.pattern.size_bytes;
  for (const u32 lane : offsets.pattern.lanes) {
    if (get_written_mask(allocation, offsets[lane], size) != 0 ||
        uninitialized.intersects(offsets[lane], size))
      return false;
  }
  return true;
}

void SpeculativeMemory::defer_reduction(SpeculativeAllocation& allocation, const Op& op,
                                        const LaneOffsets& offsets, const Row<u64>& operands) {
  allocation.commuting_class =
      std::exchange(allocation.has_reductions, true)
          ? merge_commuting_classes(allocation.commuting_class, op.commuting_class)
          : op.commuting_class;
  for (const u32 lane : offsets.pattern.lanes) {
    const u32 offset = offsets[lane];
    std::vector<DeferredReduction>& reductions =
        get_shard(make_line_key(allocation.index, offset)).reductions;
    u32& cached_index =
        reduction_index_cache_[offset / sizeof(u32) % reduction_index_cache_.size()];
    if (allocation.commuting_class != 0 && cached_index < reductions.size() &&
        reductions[cached_index].offset == offset &&
        reductions[cached_index].allocation_index == allocation.index) {
      reductions[cached_index].combine(operands[lane]);
      continue;
    }
    cached_index = static_cast<u32>(reductions.size());
    reductions.emplace_back(&op, operands[lane], allocation.index, offset);
    ++logged_access_count_;
  }
}

SpeculativeMemoryMerger::SpeculativeMemoryMerger(GlobalMemory& memory,
                                                 std::span<const SpeculativeMemory* const> forks)
    : memory_(memory), forks_(forks), checkable_fork_count_(forks.size()) {
  for (u32 index = 0; index < memory.get_allocations().size(); ++index) {
    bool is_modified = false;
    bool is_order_sensitive = false;
    for (std::size_t fork_index = 0; fork_index < forks.size(); ++fork_index) {
      const SpeculativeAllocation& allocation = forks[fork_index]->allocations_[index];
      const bool may_read_stale_data =
          allocation.is_read && (is_modified || allocation.has_reductions);
      if (may_read_stale_data && !allocation.tracks_reads)
        checkable_fork_count_ = std::min(checkable_fork_count_, fork_index);
      is_order_sensitive |=
          may_read_stale_data || (allocation.is_written && allocation.has_reductions);
      is_modified |= allocation.is_written || allocation.has_reductions;
    }
    is_order_sensitive_.push_back(is_order_sensitive);
  }
}

bool SpeculativeMemoryMerger::needs_dependency_check() const {
  return std::ranges::contains(is_order_sensitive_, true);
}

void SpeculativeMemoryMerger::mark_written_allocations(std::vector<bool>& is_written) const {
  for (const SpeculativeMemory* fork : forks_) {
    for (const SpeculativeAllocation& allocation : fork->allocations_) {
      if (allocation.is_written || allocation.has_reductions) is_written[allocation.index] = true;
    }
  }
}

// A fork's own deferred reductions count as earlier writes, since its reads did not see them
// either.
std::size_t SpeculativeMemoryMerger::count_independent_forks(u32 shard) const {
  struct LineChanges {
    SpeculativeMemory::LineMask stored = 0;
    SpeculativeMemory::LineMask reduced = 0;
  };
  DenseIndexMap line_indices;
  std::vector<LineChanges> changes;
  const auto get_line_changes = [&](u64 key) -> LineChanges& {
    const u32 line_index = line_indices.find_or_insert(key);
    return line_index == changes.size() ? changes.emplace_back() : changes[line_index];
  };

  for (std::size_t fork_index = 0; fork_index < checkable_fork_count_; ++fork_index) {
    const SpeculativeMemory& fork = *forks_[fork_index];
    const SpeculativeMemory::Shard& logs = fork.shards_[shard];
    for (const DeferredReduction& reduction : logs.reductions) {
      if (!is_order_sensitive_[reduction.allocation_index]) continue;
      const auto access = SpeculativeMemory::make_line_access(
          reduction.allocation_index, reduction.offset, reduction.op->element_bytes);
      get_line_changes(access.key).reduced |= access.byte_mask;
    }
    for (const SpeculativeMemory::LineAccess& read : logs.reads) {
      const u32 line_index = line_indices.find(read.key);
      if (line_index == DenseIndexMap::kNotFound) continue;
      if (((changes[line_index].stored | changes[line_index].reduced) & read.byte_mask) != 0)
        return fork_index;
    }
    for (const u32 line : logs.written_lines) {
      const SpeculativeMemory::LineAccess& written = fork.line_writes_[line];
      if (!is_order_sensitive_[SpeculativeMemory::get_allocation_index(written.key)]) continue;
      LineChanges& line_changes = get_line_changes(written.key);
      if ((line_changes.reduced & written.byte_mask) != 0) return fork_index;
      line_changes.stored |= written.byte_mask;
    }
  }
  return checkable_fork_count_;
}

void SpeculativeMemoryMerger::commit_shard(u32 shard, std::size_t fork_count) const {
  std::vector<u64> initialized_bytes(is_order_sensitive_.size());
  for (const SpeculativeMemory* fork : forks_.first(fork_count)) {
    const SpeculativeMemory::Shard& logs = fork->shards_[shard];
    for (std::size_t index = 0; index < logs.written_lines.size(); ++index) {
      const SpeculativeMemory::LineAccess& line = fork->line_writes_[logs.written_lines[index]];
      const std::byte* source = fork->get_line_data(logs.written_lines[index]);
      if (constexpr std::size_t kPrefetchDistance = 8;
          index + kPrefetchDistance < logs.written_lines.size()) {
        const u32 prefetch_line = logs.written_lines[index + kPrefetchDistance];
        const u64 key = fork->line_writes_[prefetch_line].key;
        memory_.get_allocation(SpeculativeMemory::get_allocation_index(key))
            .prefetch(SpeculativeMemory::get_line_offset(key));
        __builtin_prefetch(fork->get_line_data(prefetch_line));
        __builtin_prefetch(fork->get_line_data(prefetch_line) + kHalfLineBytes);
      }
      const u32 allocation_index = SpeculativeMemory::get_allocation_index(line.key);
      const u32 start = SpeculativeMemory::get_line_offset(line.key);
      Allocation& allocation = memory_.get_allocation(allocation_index);
      std::byte* destination = allocation.get_write_pointer(start);

      for (const u32 half_offset : {0U, kHalfLineBytes}) {
        const auto byte_mask = static_cast<u64>(line.byte_mask >> half_offset);
        copy_masked_bytes(destination + half_offset, source + half_offset, byte_mask);
        initialized_bytes[allocation_index] +=
            allocation.get_uninitialized_bytes().erase_uncounted(start + half_offset, byte_mask);
      }
    }
    for (const DeferredReduction& reduction : logs.reductions) reduction.apply(memory_);
  }
  for (u32 allocation_index = 0; allocation_index < initialized_bytes.size(); ++allocation_index) {
    if (initialized_bytes[allocation_index] != 0)
      memory_.get_allocation(allocation_index)
          .get_uninitialized_bytes()
          .subtract_erased_count(initialized_bytes[allocation_index]);
  }
}

}  // namespace lanewise::sim
