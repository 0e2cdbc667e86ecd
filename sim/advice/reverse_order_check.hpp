#pragma once

#include <vector>

#include "sim/engine/simulation.hpp"
#include "sim/scenario/launch_setup.hpp"

namespace lanewise::sim {

/// Whether the order of blocks and warps can change what the user's code executes, even if it has
/// no data race. That requires a strong read whose value is used, such as that of a lock.
bool may_depend_on_order(const Launch& launch);

/// Runs a launch with its blocks and warps in descending order, and returns the errors and warnings
/// that the default order does not give. `counters` are those of the default run. Returns nothing
/// unless `prepared` has the default schedule.
std::vector<Finding> find_reverse_order_faults(const PreparedLaunch& prepared,
                                               const ExecutionCounters& counters,
                                               const EnabledChecks& checks);

}  // namespace lanewise::sim
