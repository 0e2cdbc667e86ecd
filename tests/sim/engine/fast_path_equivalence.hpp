#pragma once

#include <functional>
#include <string>

#include "sim/engine/simulation.hpp"

namespace lanewise::test {

/// Calls `callback` in a oneTBB arena of eight threads, whatever the number of cores.
void run_in_task_arena(const std::function<void()>& callback);

/// Fractions of a run's steps: the minimum that parallel workers executed in any multithreaded
/// configuration, and the fraction that was block-batched on one thread.
struct FastPathCoverage {
  double parallel_fraction = 0;
  double batched_fraction = 0;
};

/// Checks that block-batched runs, and parallel runs in several configurations, give the same
/// result as serial per-warp execution, and that stopping them early gives the same state as
/// single-stepping.
FastPathCoverage check_fast_paths(const sim::Launch& launch, const sim::Schedule& schedule = {},
                                  const std::string& checks = "all");

}  // namespace lanewise::test
