#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sim/engine/simulation.hpp"

namespace lanewise::sim {

/// The machine and scheduler of a Simulation, without the checkers. Checkers do not affect
/// execution, so omitting them makes replay faster and checkpoints smaller.
class ReplayState {
 public:
  explicit ReplayState(const Simulation& simulation)
      : machine_(simulation.get_machine()), scheduler_(simulation.get_scheduler()) {}

  const Machine& get_machine() const { return machine_; }
  const Scheduler& get_scheduler() const { return scheduler_; }
  bool is_running() const { return machine_.get_status() == LaunchStatus::Running; }
  u64 get_step_count() const { return machine_.get_step_count(); }

  void run(u64 step_count, const Subscribers& subscribers = {}) {
    scheduler_.run(machine_, step_count, subscribers);
  }
  /// Executes one warp instruction and returns its events.
  std::vector<Event> step();

 private:
  Machine machine_;
  Scheduler scheduler_;
};

/// Evenly spaced checkpoints of a run. A copy is cheap, and may be used on another thread.
struct CheckpointList {
  /// Entry i is the state after i * `interval_steps` steps.
  std::vector<std::shared_ptr<const ReplayState>> states;
  u64 interval_steps = 1;

  /// Returns the index of the last checkpoint at or before `step`.
  std::size_t find_index(u64 step) const {
    return std::min<u64>(step / interval_steps, states.size() - 1);
  }
  /// Returns the state after `step` steps, or the final state if the run is shorter.
  ReplayState replay_to(u64 step) const;
};

struct TimelineLimits {
  /// The initial number of steps between checkpoints. It doubles whenever a limit is exceeded.
  u64 initial_interval_steps = 1024;
  std::size_t max_checkpoints = 1024;
  /// Applies to the checkpoints after the first: their registers, shared memory, and the global
  /// pages that only they keep alive.
  std::size_t max_bytes = std::size_t{384} << 20;
};

/// Reverse execution of one run by checkpoint and replay: a seek replays from the nearest earlier
/// checkpoint.
class Timeline {
 public:
  /// `initial_state` must not have executed any step.
  explicit Timeline(const Simulation& initial_state, TimelineLimits limits = {});

  /// The furthest state that has been reached.
  const ReplayState& get_frontier() const { return frontier_; }
  u64 get_step_count() const { return frontier_.get_step_count(); }
  bool is_complete() const { return !frontier_.is_running(); }

  /// Advances the frontier by `step_count` steps, or to the end of the run.
  void extend(u64 step_count, const Subscribers& subscribers = {});
  /// Returns the state after `step` steps, or the final state if the run is shorter. Extends the
  /// run if necessary.
  ReplayState seek(u64 step);

  const CheckpointList& get_checkpoints() const { return checkpoints_; }
  std::size_t get_checkpoint_bytes() const { return checkpoint_bytes_; }

 private:
  void checkpoint_if_due();
  void add_checkpoint(std::shared_ptr<const ReplayState> checkpoint);

  TimelineLimits limits_;
  ReplayState frontier_;
  CheckpointList checkpoints_;
  std::size_t checkpoint_bytes_ = 0;
  /// A state shortly before the target of the last seek, so that stepping backward and forward
  /// replays few steps.
  std::optional<ReplayState> seek_cache_;
};

}  // namespace lanewise::sim
