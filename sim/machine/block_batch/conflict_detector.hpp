#pragma once

#include <span>
#include <vector>

#include "sim/machine/block_batch/block_trace.hpp"
#include "support/dense_index_map.hpp"

namespace lanewise::sim {

/// Proves, with shadow memory, that the threads of a block have no conflicting accesses: between
/// two barriers none accessed a byte that another wrote, except for atomics that commute or ran in
/// serial order. Such a block has no internal data race, and has the same result under every
/// schedule.
class ConflictDetector {
 public:
  ConflictDetector(const Program& program, u32 shared_end)
      : program_(program), shared_end_(shared_end) {}

  /// Conservative: may also return false for threads that finer-grained synchronization orders.
  bool is_conflict_free(const BlockTrace& trace, const AccessTrace& access_trace);

 private:
  using EntrySpan = std::span<const TraceEntry* const>;
  /// What counts as a single owner of a byte.
  enum class OwnerGranularity : u8 { ThreadOrAtomics, Thread, Warp };

  bool are_owners_disjoint(const BlockTrace& trace, EntrySpan entries,
                           OwnerGranularity granularity);
  static bool check_owner_tags(ConflictDetector& self, const BlockTrace& trace, EntrySpan entries,
                               OwnerGranularity granularity);
  u32 make_owner_tag(const TraceEntry& entry, const AccessPattern& pattern,
                     OwnerGranularity granularity) const;
  template <bool AllocatesCells, class Callback>
  void for_each_cell(const TraceEntry& entry, const AccessPattern& pattern, Callback callback);

  const Program& program_;
  u32 shared_end_;
  std::vector<const TraceEntry*> selected_entries_;
  /// The owner tag of the last writer of each 2^`cell_shift_` bytes. A tag below `generation_` is
  /// stale.
  std::vector<u32> shadow_cells_;
  u32 cell_shift_ = 0;
  u32 generation_ = 0;
  /// Maps each written line of global memory to the index of its group of `shadow_cells_`.
  DenseIndexMap line_indices_;
};

}  // namespace lanewise::sim
