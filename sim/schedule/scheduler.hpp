#pragma once

#include <optional>

#include "sim/machine/machine.hpp"
#include "sim/schedule/block_start_order.hpp"
#include "sim/schedule/policy_state.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

/// Runs a machine by choosing among its legal moves. It schedules the blocks and executes the
/// script, and leaves the choice of lanes to the policy (see PolicyInfo). A copy is a snapshot.
class Scheduler {
 public:
  /// Throws InputError if the script names a block or warp that `launch` does not have.
  Scheduler(Schedule schedule, const Launch& launch);

  /// Starts the next block and its time slice. A new run calls it before the first step, so that
  /// there is a block to inspect.
  void start_block_slice(Machine& machine, const Subscribers& subscribers);
  /// Executes `steps` warp instructions, or as many as the run has left.
  void run(Machine& machine, u64 steps, const Subscribers& subscribers);
  /// Like `run`, but stops and returns false when the current block's time slice ends.
  bool run_block(Machine& machine, u64 steps, const Subscribers& subscribers);
  /// Whether blocks start in ascending order, and a block's first time slice does not depend on
  /// earlier blocks.
  bool is_block_independent() const {
    return !policy_->uses_seed && schedule_.script.empty() && block_start_order_.is_ascending();
  }

  /// Whether this is the default schedule, the only one that a BlockExecutor reproduces.
  bool is_default() const {
    return is_block_independent() && policy_->permits_block_batching &&
           schedule_.warp_order == WarpOrder::Ascending && policy_state_.lane_xor_mask == 0;
  }

  /// The script entries that have started, with the current one truncated to the steps that it has
  /// executed. As a script, they reproduce the run so far.
  std::vector<ScriptEntry> get_executed_script(const Machine& machine) const;

 private:
  bool run_time_slices(Machine& machine, u64 steps, const Subscribers& subscribers,
                       bool is_single_block);
  std::optional<TimeSlice> choose_next_slice(Machine& machine, const Subscribers& subscribers,
                                             bool is_single_block);
  std::optional<TimeSlice> choose_scripted_slice(Machine& machine, const Subscribers& subscribers);
  /// Steps before the script must be consulted again.
  u64 get_steps_to_next_entry(const Machine& machine) const;
  void start_next_block(Machine& machine, const Subscribers& subscribers);
  bool switch_to_next_block(Machine& machine, const Subscribers& subscribers);
  void begin_block_slice(const Machine& machine, BlockId block);
  void begin_round(const Machine& machine);

  Schedule schedule_;
  /// The current policy, which a script entry may have switched.
  const PolicyInfo* policy_;
  PolicyState policy_state_;
  std::optional<TimeSlice> slice_;
  BlockStartOrder block_start_order_;

  std::size_t script_position_ = 0;
  /// Set once the entry at `script_position_` has started.
  std::optional<u64> script_entry_start_step_;

  /// The scheduled block, and the step count at which its time slice ends.
  BlockId current_block_;
  u64 block_slice_end_ = 0;
  /// The memory version at PolicyState::round_start_step.
  u64 round_memory_version_ = 0;
};

}  // namespace lanewise::sim
