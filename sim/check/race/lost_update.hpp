#pragma once

#include "sim/check/finding.hpp"
#include "sim/machine/program.hpp"

namespace lanewise::sim {

/// Whether both accesses of `race` belong to the same non-atomic read-modify-write of one element,
/// as in `bins[i] += 1`. No barrier between its read and its write can fix such a race.
bool is_lost_update(const Program& program, const Finding& race);

}  // namespace lanewise::sim
