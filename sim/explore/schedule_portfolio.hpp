#pragma once

#include <vector>

#include "sim/machine/machine.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

/// Schedules that keep each warp as converged as the default schedule does.
std::vector<Schedule> make_converged_schedules();

// In the following, `reference` has the counters of the default run.

/// A step limit that suffices for any schedule, with `extra_steps` for spin-waiting. A schedule
/// that runs one lane at a time takes one step per thread instruction.
inline u64 compute_step_limit(const ExecutionCounters& reference, u64 extra_steps) {
  return 4 * reference.thread_instructions + extra_steps;
}

/// The two schedules that differ most from the default: warps and blocks in reverse order, and one
/// lane at a time.
std::vector<Schedule> make_minimal_portfolio(const ExecutionCounters& reference);

/// The schedules that every exploration tries, the most effective first.
std::vector<Schedule> make_portfolio(const Launch& launch, const ExecutionCounters& reference);

/// Three seeds in four give a PCT (probabilistic concurrency testing) schedule: shuffled
/// priorities, and up to three accesses before which the running lanes drop to the lowest priority.
/// The fourth gives the Random policy.
Schedule make_seeded_schedule(const Launch& launch, const ExecutionCounters& reference, u64 seed);

}  // namespace lanewise::sim
