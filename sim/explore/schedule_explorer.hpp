#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/engine/simulation.hpp"
#include "support/progress_token.hpp"

namespace lanewise::sim {

struct ExplorationOptions {
  EnabledChecks checks = EnabledChecks::all();
  /// Tried first, unless it is the default schedule or lockstep.
  Schedule user_schedule;
  /// The fixed portfolio and the race reversals run only if this is 1.
  u64 first_seed = 1;
  /// If unset, as many schedules run as fit into about `step_budget` warp instructions.
  std::optional<u64> last_seed;
  u64 step_budget = 60'000'000;
  /// May be null.
  ProgressToken* progress_token = nullptr;
};

/// A witness: a short schedule that exposes findings which the default schedule does not.
struct Counterexample {
  /// Has `is_witness` set.
  Schedule schedule;
  /// One sentence for each scheduling decision.
  std::vector<std::string> schedule_description;
  /// The findings that only this schedule exposes; never empty.
  std::vector<Finding> findings;
};

/// The schedules that gave the same result.
struct OutcomeGroup {
  /// "out[0] is 7, not 9"; empty for the result of the default schedule.
  std::string difference;
  u64 schedule_count = 0;
};

struct ExplorationResult {
  /// The run under the default schedule. If it ends in a fault, no other is tried.
  Simulation reference;
  /// The default schedule's outcome first, then by descending frequency.
  std::vector<OutcomeGroup> outcomes;
  /// Witnesses of errors and warnings precede those of notes.
  std::vector<Counterexample> witnesses;
  /// The schedules that ran to completion, including the default, and those that exceeded the step
  /// budget.
  u64 schedule_count = 1;
  u64 timed_out_count = 0;
  bool is_canceled = false;
};

/// Explores legal schedules on all of oneTBB's threads. The result does not depend on the thread
/// count. `launch.memory` must not map host memory.
ExplorationResult explore_schedules(const Launch& launch, const ExplorationOptions& options = {});

/// If `schedule` is a witness, compares `finished_run` with a run under the default schedule, and
/// returns the finding for any difference.
std::optional<Finding> check_witness_result(const Launch& launch, const Schedule& schedule,
                                            const Simulation& finished_run,
                                            const EnabledChecks& checks);

}  // namespace lanewise::sim
