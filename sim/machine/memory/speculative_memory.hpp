#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sim/machine/events.hpp"
#include "sim/machine/memory/deferred_atomics.hpp"
#include "support/dense_index_map.hpp"

namespace lanewise::sim {

class SpeculativeMemory;

/// The state of one allocation in a SpeculativeMemory.
struct SpeculativeAllocation {
  SpeculativeMemory* memory = nullptr;
  const Allocation* origin = nullptr;
  /// Its index in the allocations of the GlobalMemory.
  u32 index = 0;
  /// A read set is only needed for an allocation that some block writes.
  bool tracks_reads = true;
  bool is_read = false;
  bool is_written = false;

  bool has_reductions = false;
  /// Op::commuting_class if all its reductions have the same one, and otherwise 0.
  u8 commuting_class = 0;
  /// The byte offset and the index of the line group that was last written.
  u32 cached_group_offset = ~0U;
  u32 cached_group_index = 0;
};

/// A speculative view of global memory for a range of blocks that run before their predecessors
/// have finished. Writes are buffered and reads go into a read set; `origin` must not change until
/// SpeculativeMemoryMerger::commit_shard.
class SpeculativeMemory {
 public:
  static constexpr u32 kLineBytes = 128;

  /// The access logs are partitioned by address into `shard_count` shards, a power of two, so that
  /// as many tasks can merge them in parallel.
  SpeculativeMemory(const GlobalMemory& origin, u32 shard_count);
  SpeculativeMemory(const SpeculativeMemory&) = delete;
  SpeculativeMemory& operator=(const SpeculativeMemory&) = delete;

  /// Returns a GlobalMemory whose reads and writes go through this object.
  GlobalMemory make_view();
  /// Discards all accesses. `tracks_reads` has an element for each allocation.
  void reset(const std::vector<bool>& tracks_reads);
  std::size_t get_size_bytes() const;

  /// The pointer is valid to the end of the line, and until `reset`.
  const std::byte* get_read_pointer(const SpeculativeAllocation& allocation, u32 offset) const {
    const u32 line = allocation.is_written ? find_line(allocation, offset) : kNoLine;
    return line == kNoLine ? allocation.origin->get_read_pointer(offset)
                           : get_line_data(line) + offset % kLineBytes;
  }
  std::byte* get_write_pointer(SpeculativeAllocation& allocation, u32 offset) {
    return get_line_data(find_or_add_line(allocation, offset)) + offset % kLineBytes;
  }
  /// A bit for each of the `size` aligned bytes at `offset` that has a buffered write.
  u64 get_written_mask(const SpeculativeAllocation& allocation, u32 offset, u32 size) const;

  void record_read(SpeculativeAllocation& allocation, const LaneOffsets& offsets);
  /// Call after `lanes` have written through `get_write_pointer`.
  void record_write(SpeculativeAllocation& allocation, const LaneOffsets& offsets, LaneMask lanes);
  /// False if a reduction updates bytes that these blocks have written or that are uninitialized.
  bool can_defer_reduction(const SpeculativeAllocation& allocation,
                           const LaneOffsets& offsets) const;
  /// Blocks that defer reductions to the same address do not depend on each other.
  void defer_reduction(SpeculativeAllocation& allocation, const Op& op, const LaneOffsets& offsets,
                       const Row<u64>& operands);

 private:
  friend class SpeculativeMemoryMerger;

  using LineMask = __uint128_t;
  struct LineAccess {
    LineMask byte_mask;
    u64 key;
  };
  /// A LineGroup holds the buffer indices of consecutive lines, which are usually written together.
  static constexpr u32 kLinesPerGroup = 8;
  static constexpr u32 kGroupBytes = kLinesPerGroup * kLineBytes;
  static constexpr u32 kNoLine = ~0U;
  using LineGroup = std::array<u32, kLinesPerGroup>;
  /// Line data is stored in chunks, so that pointers to it stay valid as the buffer grows.
  static constexpr u32 kLinesPerChunk = 128;
  struct alignas(CacheLine) Chunk {
    std::array<std::byte, kLinesPerChunk * kLineBytes> bytes;
  };
  struct Shard {
    std::vector<LineAccess> reads;
    std::vector<u32> written_lines;
    std::vector<DeferredReduction> reductions;
  };

  static u64 make_line_key(u32 allocation_index, u32 offset) {
    return u64{allocation_index} << 32U | offset / kLineBytes;
  }
  static u32 get_allocation_index(u64 key) { return static_cast<u32>(key >> 32U); }
  static u32 get_line_offset(u64 key) { return static_cast<u32>(key) * kLineBytes; }
  static LineAccess make_line_access(u32 allocation_index, u32 offset, u32 size);
  template <class Callback>
  static void for_each_line_access(u32 allocation_index, const LaneOffsets& offsets, LaneMask lanes,
                                   Callback callback);
  Shard& get_shard(u64 key);
  std::byte* get_line_data(u32 line) const {
    return &chunks_[line / kLinesPerChunk]->bytes[line % kLinesPerChunk * kLineBytes];
  }
  u32 find_line(const SpeculativeAllocation& allocation, u32 offset) const {
    const u32 start = offset - offset % kGroupBytes;
    const u32 group_index = start == allocation.cached_group_offset
                                ? allocation.cached_group_index
                                : group_indices_.find(make_line_key(allocation.index, start));
    return group_index == DenseIndexMap::kNotFound
               ? kNoLine
               : line_groups_[group_index][offset / kLineBytes % kLinesPerGroup];
  }
  u32 find_or_add_line(SpeculativeAllocation& allocation, u32 offset) {
    if (const u32 start = offset - offset % kGroupBytes; start != allocation.cached_group_offset)
      select_line_group(allocation, start);
    u32& line = line_groups_[allocation.cached_group_index][offset / kLineBytes % kLinesPerGroup];
    if (line == kNoLine) line = add_line(allocation, offset - offset % kLineBytes);
    return line;
  }
  void select_line_group(SpeculativeAllocation& allocation, u32 start);
  u32 add_line(SpeculativeAllocation& allocation, u32 start);

  const GlobalMemory& origin_;
  std::vector<SpeculativeAllocation> allocations_;
  /// Maps the key of a line group to its index in `line_groups_`.
  DenseIndexMap group_indices_;
  std::vector<LineGroup> line_groups_;
  /// Indexed by buffered line.
  std::vector<LineAccess> line_writes_;
  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::vector<Shard> shards_;
  std::size_t logged_access_count_ = 0;
  /// Indexed by a hash of the offset: where in its shard an earlier reduction to that offset may
  /// be.
  std::array<u32, 1024> reduction_index_cache_{};
};

/// Commits the speculative memory of several forks, with the same result as if their blocks had run
/// serially. Calls for different shards may run concurrently.
class SpeculativeMemoryMerger {
 public:
  SpeculativeMemoryMerger(GlobalMemory& memory, std::span<const SpeculativeMemory* const> forks);

  /// Whether the forks may depend on each other, which only `count_independent_forks` can decide.
  bool needs_dependency_check() const;
  /// The number of leading forks that read nothing in `shard` that an earlier fork wrote.
  std::size_t count_independent_forks(u32 shard) const;
  /// Applies the writes and deferred reductions of the first `fork_count` forks in `shard`.
  void commit_shard(u32 shard, std::size_t fork_count) const;
  /// Sets `is_written` for each allocation that some fork modifies.
  void mark_written_allocations(std::vector<bool>& is_written) const;

 private:
  GlobalMemory& memory_;
  std::span<const SpeculativeMemory* const> forks_;
  /// Indexed by allocation: whether the order of different kinds of access to it can matter.
  std::vector<bool> is_order_sensitive_;
  /// The number of forks before the first that lacks a read set which turned out to be needed.
  std::size_t checkable_fork_count_ = 0;
};

}  // namespace lanewise::sim
