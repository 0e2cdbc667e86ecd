#pragma once

#include <string>

#include "sim/scenario/scenario.hpp"

/// Hardware records store these hashes, so a change to how they are computed makes every record
/// stale.
namespace lanewise::sim {

/// Hashes every input of the GPU run: source, compile options, launch dimensions and data. The hash
/// does not depend on the directory or on line endings.
std::string compute_launch_hash(const LaunchSetup& setup, const PreparedLaunch& prepared);

/// Hashes the expected outputs and the property conditions, on which RepeatStatistics depends.
std::string compute_criteria_hash(const HardwareCriteria& criteria, const PreparedLaunch& prepared);

}  // namespace lanewise::sim
