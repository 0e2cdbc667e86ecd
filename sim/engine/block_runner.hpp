#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "sim/check/checker_set.hpp"
#include "sim/engine/execution_options.hpp"
#include "sim/schedule/scheduler.hpp"

namespace lanewise::sim {

class Checker;
class BlockExecutor;

/// The machine's step count plus `steps`, saturating at the maximum of u64.
inline u64 compute_end_step(const Machine& machine, u64 steps) {
  const u64 current_step = machine.get_step_count();
  return current_step + std::min(steps, ~current_step);
}

/// Runs blocks on one host thread: with a BlockExecutor where that gives the same result, and
/// otherwise with the scheduler.
class BlockRunner {
 public:
  /// `machine`, `scheduler` and `checkers` must not be moved while this object exists.
  BlockRunner(Machine& machine, Scheduler& scheduler, CheckerSet& checkers,
              const ExecutionOptions& options);
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;
  ~BlockRunner();

  /// Subscribes one additional checker.
  void add_global_access_checker(Checker& checker);

  /// What the loop over blocks does next.
  enum class Action : u8 {
    Advance,  // run a whole block or a part of one
    Repeat,   // ask again, since the controller has changed the machine or its own state
    Stop,
  };
  /// Chooses each action. `step_budget` is the number of steps that the run may still execute.
  using Controller = std::function<Action(u64 step_budget)>;

  /// The loop over blocks of every run, serial or parallel. It ends after `steps` steps or with the
  /// launch, and consults `controller` between blocks and every few thousand steps within a block.
  void run(u64 steps, const Controller& controller);
  /// Equivalent to Scheduler::run.
  void run(u64 steps);
  /// Whether the current block's time slice has ended before the block, so that advancing would run
  /// other blocks.
  bool is_block_preempted() const { return is_block_preempted_; }
  /// The number of remaining blocks that may use a fast path. The machine must be between blocks.
  u64 count_fast_path_blocks() const;
  /// The size of the last block's trace.
  std::size_t get_trace_bytes() const;
  /// Returns the number of block-batched steps since the last call, and resets it.
  u64 consume_batched_steps() { return std::exchange(batched_steps_, 0); }

 private:
  void advance(u64 max_steps);
  u64 get_step_budget(u64 max_steps) const {
    return std::min(max_steps, machine_.get_remaining_steps());
  }
  /// Runs the next block block-batched, in fewer than `step_limit` steps, or returns false with no
  /// effect. The machine must be between blocks.
  bool try_run_batched(u64 step_limit);
  /// Executes the next block speculatively, and returns whether it can be committed.
  bool execute_and_validate(u64 step_limit);

  Machine& machine_;
  Scheduler& scheduler_;
  CheckerSet& checkers_;
  Subscribers subscribers_;
  Checker* global_access_checker_ = nullptr;
  bool uses_block_batching_;
  bool retains_last_block_;
  bool is_block_preempted_ = false;
  /// Created on first use.
  std::unique_ptr<BlockExecutor> executor_;
  /// The step count of the last committed block; 0 after a failure.
  u64 last_block_steps_ = 0;
  /// The number of blocks to leave to the scheduler now, and after the next failure.
  u64 backoff_blocks_ = 0;
  u64 next_backoff_blocks_ = 0;
  u64 batched_steps_ = 0;
};

}  // namespace lanewise::sim
