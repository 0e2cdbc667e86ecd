#pragma once

#include <vector>

#include "sim/machine/launch.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

/// Returns Hold entries that each reverse a pair of conflicting accesses of the default schedule
/// (race reversal, as in dynamic partial-order reduction), or make a warp diverge just before
/// `__activemask()`. The most promising come first.
std::vector<ScriptEntry> find_race_reversals(const Launch& launch);

}  // namespace lanewise::sim
