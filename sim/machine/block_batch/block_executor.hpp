#pragma once

#include "sim/machine/block_batch/block_interpreter.hpp"
#include "sim/machine/block_batch/conflict_detector.hpp"

namespace lanewise::sim {

/// Speculatively executes a whole block, one instruction across all warps at a time, which is many
/// times faster than per-warp execution. A block whose threads have no conflicting accesses gives
/// the same result either way; any other block is rolled back.
class BlockExecutor {
 public:
  /// Requires `machine.can_fork()`. `machine` must not be moved while this object exists.
  BlockExecutor(Machine& machine, bool records_branches);

  /// Executes the machine's next block. Returns false if speculation was aborted, in which case the
  /// block has already been rolled back.
  bool run(BlockStepLimits limits);
  /// Finalizes the trace, and returns whether it proves that the block has the same result as under
  /// the default schedule. Either `commit_block` or `roll_back_block` must follow.
  bool validate_no_conflicts();
  const BlockTrace& get_trace() const { return trace_; }
  void commit_block();
  void roll_back_block();
  /// A trace with widened lane masks may show faults that the block does not have. See
  /// lane_mask_widening.hpp.
  void set_lane_mask_widening(bool is_enabled);

 private:
  static Block make_block(const Machine& machine);
  void remove_unused_patterns();
  void begin_block();
  /// Validates the accesses to shared and local memory.
  bool validate_private_accesses();
  bool validate_global_accesses();
  /// Computes the serial order, site totals, access kinds and byte range of `allocation_trace`.
  void summarize_accesses(AllocationTrace& allocation_trace);
  void compute_site_totals(std::span<const AccessTrace> access_traces,
                           std::vector<SiteTotal>& totals);
  /// Applies the deferred reductions, and records the bytes read and written in the allocation.
  void commit_accesses(const AllocationTrace& allocation_trace);

  Machine& machine_;
  Block block_;
  BlockTrace trace_;
  BlockInterpreter interpreter_;
  ConflictDetector conflict_detector_;
  ExecutionCounters counters_;
  /// Scratch for `compute_site_totals`, indexed by Pc: the index into `totals` plus 1, or 0 for
  /// none.
  std::vector<u32> total_index_by_pc_;
  /// Whether BlockTrace::shared_totals still holds the totals of the last committed block.
  bool are_shared_totals_valid_ = false;
  std::size_t max_pattern_count_ = 0;
};

}  // namespace lanewise::sim
