#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "sim/check/race/allocation_history.hpp"
#include "sim/machine/machine.hpp"

namespace lanewise::sim {

/// Keyed by the allocation's base address.
using AllocationHistoryMap = std::map<Address, AllocationHistory>;

/// The global accesses of blocks that a fork runs speculatively, which cannot enter an
/// AllocationHistory before those of earlier blocks. Accesses to conflict-free allocations and to
/// owned words are logged; the rest become records, sharded by shadow page.
class DeferredAccesses {
 public:
  /// `shard_count` must be a power of two.
  explicit DeferredAccesses(u32 shard_count) : shards_(shard_count) {}

  /// `warp_access`, `run_start_lanes` and `offsets` are the inputs of split_into_records.
  template <class Offsets>
  void add_access(const AllocationHistoryMap& histories, const GlobalMemory& memory,
                  const Allocation& allocation, const AccessRecord& warp_access,
                  LaneMask run_start_lanes, const Offsets& offsets, Epochs epochs) {
    AllocationState& state =
        get_allocation_state(histories, memory, allocation, AccessClasses(warp_access));
    if (state.mode == Mode::Owned) switch_to_records(state);
    add_to_allocation(state, warp_access, run_start_lanes, offsets, epochs);
  }
  /// Adds all of a batched block's accesses to one allocation. `classes` summarizes them.
  void add_trace(const AllocationHistoryMap& histories, const Machine& machine,
                 const BlockTrace& trace, const AllocationTrace& allocation_trace,
                 BlockSerial block, AccessClasses classes);
  /// Closes the access logs in advance, so that the merge does not have to.
  void close_logs();
  void clear();
  std::size_t get_size_bytes() const;

  /// The length of the longest prefix of `forks` that leaves every conflict-free allocation
  /// conflict-free.
  static std::size_t count_conflict_free_prefix(std::span<const DeferredAccesses* const> forks);

 private:
  friend class AccessMerger;

  struct ShardEntry {
    AccessRecord record;
    u32 line;
    /// Index into the allocations of GlobalMemory.
    u32 allocation_index;
    Epochs epochs;
  };
  enum class Mode : u8 { ConflictFree, Owned, Recorded };
  struct AllocationState {
    AccessClasses classes;
    /// Null until the first access to the allocation has been merged.
    const AllocationHistory* history = nullptr;
    Mode mode = Mode::ConflictFree;
    u32 allocation_index = 0;
    /// Unused in Mode::Recorded.
    AccessLog access_log;
    BlockFootprint footprint;
  };

  void switch_to_records(AllocationState& state);
  AllocationState& get_allocation_state(const AllocationHistoryMap& histories,
                                        const GlobalMemory& memory, const Allocation& allocation,
                                        AccessClasses classes);
  template <class Offsets>
  void add_to_allocation(AllocationState& state, const AccessRecord& warp_access,
                         LaneMask run_start_lanes, const Offsets& offsets, Epochs epochs) {
    if (state.mode == Mode::ConflictFree) {
      // Pruning here saves work in the merge, which is single-threaded for each allocation.
      if (state.history == nullptr ||
          !state.history->is_redundant(warp_access, run_start_lanes, offsets))
        state.access_log.add(warp_access, run_start_lanes, offsets);
      return;
    }
    split_into_records(warp_access, offsets, run_start_lanes,
                       [&](u32 line, const AccessRecord& record) {
                         const u32 page = line / ShadowPage::kLineCount;
                         shards_[(page + page / 64) & (shards_.size() - 1)].emplace_back(
                             record, line, state.allocation_index, epochs);
                         ++record_count_;
                       });
  }

  std::vector<std::vector<ShardEntry>> shards_;
  /// Indexed by allocation.
  std::vector<AllocationState> allocation_states_;
  /// The indices of the allocations that have accesses.
  std::vector<u32> accessed_allocations_;
  std::size_t record_count_ = 0;
};

/// Merges the deferred accesses of forks into the allocation histories, in serial execution order.
/// It reports no findings: blocks that may race must run again serially. Calls with different
/// shards or indices may run concurrently.
class AccessMerger {
 public:
  struct ForkAccesses {
    DeferredAccesses* accesses;
    /// The serial of the fork's block 0.
    BlockSerial first_block;
  };

  /// `forks` must leave every conflict-free allocation conflict-free.
  AccessMerger(const GlobalMemory& memory, AllocationHistoryMap& histories,
               std::vector<ForkAccesses> forks, const StartedBlocks& blocks);

  bool has_records() const {
    return std::ranges::any_of(shadows_,
                               [](const ShadowMemory* shadow) { return shadow != nullptr; });
  }
  /// Adds the records of `shard` to shadow memory. Returns false at the first one that may race.
  bool try_merge_shard(u32 shard);
  /// Undoes all calls of `try_merge_shard`.
  void roll_back();
  /// The number of allocations whose accesses were only logged.
  std::size_t count_logged_allocations() const { return logged_histories_.size(); }
  void merge_logged_allocation(std::size_t index);

 private:
  /// A page is saved only before a change to a line that already had records.
  struct ShardUndoLog {
    std::vector<ShadowMemory::SavedPage> saved_pages;
    std::vector<std::pair<ShadowMemory*, u32>> first_touched_lines;
  };

  std::vector<ForkAccesses> forks_;
  const StartedBlocks& blocks_;
  /// Indexed by allocation; null if it has no records to merge.
  std::vector<ShadowMemory*> shadows_;
  std::map<u32, AllocationHistory*> logged_histories_;
  /// Indexed by shard.
  std::vector<ShardUndoLog> undo_logs_;
};

}  // namespace lanewise::sim
