#include "sim/engine/simulation.hpp"

#include <utility>

#include "sim/engine/event_log.hpp"

namespace lanewise::sim {

Simulation::Simulation(Launch launch, const Schedule& schedule, const EnabledChecks& checks)
    : machine_(std::move(launch), get_warp_model(schedule.policy)),
      scheduler_(schedule, machine_.get_launch()),
      checkers_(machine_.get_launch(), checks) {
  scheduler_.start_block_slice(machine_, checkers_.make_subscribers());
}

FastPathStatistics Simulation::run(u64 steps, ExecutionOptions options) {
  undo_first_block_start(steps, options);
  const FastPathStatistics statistics =
      run_blocks_in_parallel(machine_, scheduler_, checkers_, steps, options);
  notify_if_ended();
  return statistics;
}

void Simulation::run_with_checker(ForkableChecker* checker, ExecutionOptions options) {
  undo_first_block_start(~u64{0}, options);
  run_blocks_in_parallel(machine_, scheduler_, checkers_, ~u64{0}, options, checker);
  notify_if_ended();
}

void Simulation::notify_if_ended() {
  if (!is_running()) checkers_.notify_launch_end(machine_.get_mutable_memory());
}

void Simulation::undo_first_block_start(u64 steps, const ExecutionOptions& options) {
  if (get_step_count() != 0 || steps == 0 || !options.uses_block_batching ||
      !scheduler_.is_default() || machine_.get_launch().grid.count() < 3 || !machine_.can_fork())
    return;
  machine_.undo_first_block_start();
  checkers_ = CheckerSet(machine_.get_launch(), checkers_.get_enabled_checks());
}

std::vector<Event> Simulation::step() {
  EventLog log;
  scheduler_.run(machine_, 1, log.add_to_subscribers(checkers_.make_subscribers()));
  notify_if_ended();
  return std::move(log.events);
}

}  // namespace lanewise::sim
