#include "sim/engine/block_runner.hpp"

#include <algorithm>

#include "sim/check/checker.hpp"
#include "sim/machine/block_batch/block_executor.hpp"

namespace lanewise::sim {
namespace {

/// The most steps that the scheduler runs before the loop over blocks regains control.
constexpr u64 kMaxAdvanceSteps = 4096;

}  // namespace

BlockRunner::BlockRunner(Machine& machine, Scheduler& scheduler, CheckerSet& checkers,
                         const ExecutionOptions& options)
    : machine_(machine),
      scheduler_(scheduler),
      checkers_(checkers),
      subscribers_(checkers.make_subscribers()),
      uses_block_batching_(options.uses_block_batching && scheduler.is_default() &&
                           machine.can_fork()),
      retains_last_block_(options.retains_last_block) {}

BlockRunner::~BlockRunner() = default;

void BlockRunner::add_global_access_checker(Checker& checker) {
  checker.subscribe(subscribers_);
  global_access_checker_ = &checker;
}

u64 BlockRunner::count_fast_path_blocks() const {
  return machine_.get_launch().grid.count() - machine_.get_started_block_count() -
         (retains_last_block_ ? 1 : 0);
}

void BlockRunner::run(u64 steps) {
  if (!uses_block_batching_) return scheduler_.run(machine_, steps, subscribers_);
  run(steps, [](u64 /*step_budget*/) { return Action::Advance; });
}

void BlockRunner::run(u64 steps, const Controller& controller) {
  const u64 end_step = compute_end_step(machine_, steps);
  while (machine_.get_step_count() < end_step && machine_.get_status() == LaunchStatus::Running) {
    const u64 max_steps = end_step - machine_.get_step_count();
    const Action action = controller(get_step_budget(max_steps));
    if (action == Action::Stop) return;
    if (action == Action::Advance) advance(max_steps);
  }
}

void BlockRunner::advance(u64 max_steps) {
  const u64 steps = std::min(max_steps, kMaxAdvanceSteps);
  if (machine_.is_between_blocks()) {
    // The scheduler always executes the last step, so that the machine has a block to inspect.
    if (count_fast_path_blocks() == 0 || !try_run_batched(get_step_budget(max_steps)))
      scheduler_.run(machine_, 1, subscribers_);
  } else if (std::exchange(is_block_preempted_, false)) {
    scheduler_.run(machine_, steps, subscribers_);
  } else {
    is_block_preempted_ =
        !scheduler_.run_block(machine_, steps, subscribers_) && !machine_.is_between_blocks();
  }
}

std::size_t BlockRunner::get_trace_bytes() const {
  return executor_ ? executor_->get_trace().get_size_bytes() : 0;
}

bool BlockRunner::execute_and_validate(u64 step_limit) {
  const BlockStepLimits limits{std::min(step_limit, kBlockQuantum), kWarpQuantum};
  const BlockTrace& trace = executor_->get_trace();
  const auto validate_or_roll_back = [&] {
    if (executor_->validate_no_conflicts() && checkers_.can_accept_trace(machine_, trace) &&
        (global_access_checker_ == nullptr ||
         global_access_checker_->can_accept_trace(machine_, trace)))
      return true;
    executor_->roll_back_block();
    return false;
  };
  if (!executor_->run(limits)) return false;
  if (validate_or_roll_back()) return true;
  if (!trace.has_widened_entries) return false;
  // Retry without widening. If widened entries caused the rejection they would do so again, so
  // widening then stays disabled.
  executor_->set_lane_mask_widening(false);
  if (executor_->run(limits) && validate_or_roll_back()) return true;
  executor_->set_lane_mask_widening(true);
  return false;
}

bool BlockRunner::try_run_batched(u64 step_limit) {
  if (!uses_block_batching_ || step_limit <= last_block_steps_) return false;
  if (backoff_blocks_ != 0) {
    --backoff_blocks_;
    return false;
  }
  if (!executor_)
    executor_ = std::make_unique<BlockExecutor>(machine_, !subscribers_.control_flow.empty());
  if (!execute_and_validate(step_limit)) {
    // Exponential backoff, so that a kernel that cannot be block-batched loses little time.
    backoff_blocks_ = std::exchange(next_backoff_blocks_, 2 * next_backoff_blocks_ + 1);
    last_block_steps_ = 0;
    return false;
  }
  const u64 start_step = machine_.get_step_count();
  executor_->commit_block();
  checkers_.commit_trace(machine_, executor_->get_trace());
  if (global_access_checker_ != nullptr)
    global_access_checker_->commit_trace(machine_, executor_->get_trace());
  last_block_steps_ = machine_.get_step_count() - start_step;
  batched_steps_ += last_block_steps_;
  next_backoff_blocks_ = 0;
  return true;
}

}  // namespace lanewise::sim
