#pragma once

#include "sim/check/checker_set.hpp"
#include "sim/engine/execution_options.hpp"
#include "sim/schedule/scheduler.hpp"

namespace lanewise::sim {

class ForkableChecker;

/// Equivalent to Scheduler::run, but speculatively executes ranges of consecutive blocks on several
/// host threads, and commits their work only where it equals that of serial execution.
FastPathStatistics run_blocks_in_parallel(Machine& machine, Scheduler& scheduler,
                                          CheckerSet& checkers, u64 steps, ExecutionOptions options,
                                          ForkableChecker* extra_checker = nullptr);

}  // namespace lanewise::sim
