#pragma once

#include <string>
#include <vector>

#include "sim/machine/launch.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

/// One sentence for each of the schedule's decisions.
std::vector<std::string> describe_schedule(const Launch& launch, const Schedule& schedule);

}  // namespace lanewise::sim
