#pragma once

#include "sim/timeline/timeline.hpp"

namespace lanewise::sim {

/// A run with no checkers, to which one observer at a time can be attached.
class UncheckedSimulation : public ReplayState {
 public:
  UncheckedSimulation(const Launch& launch, const Schedule& schedule)
      : ReplayState(Simulation(launch, schedule, {})) {}

  void run(u64 steps = ~u64{0}) { ReplayState::run(steps); }
  void run(Observer& observer, u64 steps = ~u64{0}) {
    const Subscribers::ObserverList observers{&observer};
    ReplayState::run(steps, {.instructions = observers,
                             .shared_accesses = observers,
                             .global_accesses = observers,
                             .synchronization = observers});
  }

  /// Executes one step, and returns the lane group that executed it. The run must not have ended.
  Actor execute_step() {
    struct ActorRecorder final : Observer {
      Actor actor;
      void on_instruction(const Machine&, const InstructionEvent& event) override {
        actor = event.actor;
        actor.lanes = event.group_lanes;
      }
    } recorder;
    run(recorder, 1);
    return recorder.actor;
  }
};

/// A script entry that suspends the lanes of `actor` once `step` steps have been executed.
inline ScriptEntry make_suspend_entry(const Actor& actor, u64 step,
                                      ScriptAction action = ScriptAction::Hold) {
  return {.block = actor.block,
          .warp = actor.warp,
          .lanes = actor.lanes,
          .action = action,
          .at_step = step};
}

inline ScriptEntry make_switch_entry(Policy policy, u64 step) {
  return {.action = ScriptAction::Switch, .at_step = step, .policy = policy};
}

}  // namespace lanewise::sim
