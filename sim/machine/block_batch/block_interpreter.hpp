#pragma once

#include <vector>

#include "sim/machine/block_batch/block_program.hpp"
#include "sim/machine/block_batch/block_trace.hpp"
#include "sim/machine/spin_detection.hpp"

namespace lanewise::sim {

/// Exclusive limits on the steps of a whole block, and of one warp between two barriers.
struct BlockStepLimits {
  u64 block_steps = 0;
  u64 warp_steps = 0;
};

/// Executes each instruction for all warps of a block before the next. Lanes diverge and reconverge
/// as in a serial run, and each warp executes its divergent paths in the same order.
class BlockInterpreter final : private Observer {
 public:
  /// `block` must be initialized, and its storage must not be reallocated.
  BlockInterpreter(Machine& machine, Block& block, BlockTrace& trace, bool records_branches);
  BlockInterpreter(const BlockInterpreter&) = delete;
  BlockInterpreter& operator=(const BlockInterpreter&) = delete;

  enum class Outcome : u8 { Finished, Aborted, NeedsRetry };
  /// Executes the block, and adds its instruction counts to `counters`.
  Outcome run(BlockStepLimits limits, ExecutionCounters& counters);
  Execution& get_execution(u32 warp) { return executions_[warp]; }

 private:
  /// One side of a divergent branch that has yet to execute.
  struct PendingPath {
    const BlockOp* op;
    BlockMask lanes;
  };
  /// Lanes that have diverged, and continue together from `reconvergence_op`.
  struct ReconvergenceEntry {
    const BlockOp* reconvergence_op;
    BlockMask lanes;
    /// Warps whose own lanes diverged: at this entry, and at this or an enclosing entry.
    LaneMask divergent_warps;
    LaneMask all_divergent_warps;
    /// The number of `pending_paths_` that belong to enclosing entries.
    std::size_t outer_path_count;
  };

  struct ActiveCall {
    const BlockOp* op;
    /// The number of entries of `reconvergence_stack_` that belong to the caller.
    std::size_t reconvergence_depth;
  };

  std::vector<Execution> make_executions(Machine& machine);
  void on_collective(const Machine& machine, const CollectiveEvent& event) override;

  // These return the next op of `active_`, or null when the block ends or speculation is aborted.
  const BlockOp* execute_op(const BlockOp& op);
  const BlockOp* execute_branch(const BlockOp& op);
  const BlockOp* diverge_lanes(const BlockOp& op, const BlockMask& taken,
                               const BlockMask& not_taken, LaneMask divergent_warps);
  const BlockOp* execute_exit(const BlockOp& op, const BlockMask& exiting);
  const BlockOp* execute_call(const BlockOp& op);
  const BlockOp* execute_return(const BlockOp& op);
  const BlockOp* reconverge_lanes(const BlockOp* op);
  const BlockOp* abort_speculation();

  bool invoke_handler(const BlockOp& op, const BlockMask& active);
  /// Executes a call or a return in each active warp, and traces the arguments or results passed.
  bool switch_frames(const BlockOp& op, const BlockOp& call_op);
  void bind_frame_registers(u32 warp);
  bool are_all_lanes_active() const;
  bool try_pass_barrier();
  bool may_be_polling(const BlockMask& active);
  void record_branches(const BlockOp& op, const BlockMask& taken, LaneMask divergent_warps);
  BlockMask evaluate_guard(const BlockOp& op) const;
  /// Must be called before `active_` changes.
  void count_instructions();
  bool is_within_limits();
  Pc get_pc(const BlockOp& op) const { return {static_cast<u32>(&op - ops_)}; }

  Block& block_;
  BlockTrace& trace_;
  bool records_branches_;
  Subscribers subscribers_;
  std::vector<Execution> executions_;
  BlockProgram block_program_;
  const BlockOp* ops_;
  Row<Registers> registers_;
  BlockMask launched_;

  BlockStepLimits limits_;
  ExecutionCounters* counters_ = nullptr;
  BlockMask live_;
  BlockMask active_;
  std::vector<PendingPath> pending_paths_;
  std::vector<ReconvergenceEntry> reconvergence_stack_;
  std::vector<ActiveCall> call_stack_;
  /// Instructions that `active_` has executed and that are not yet added to `counters_`.
  u64 uncounted_steps_ = 0;
  /// Block-wide instructions already counted, and the number executed up to the last barrier.
  u64 counted_steps_ = 0;
  u64 steps_at_last_barrier_ = 0;
  BlockSpinDetector spin_detector_;
};

}  // namespace lanewise::sim
