#pragma once

#include "sim/check/finding.hpp"
#include "sim/machine/machine.hpp"

namespace lanewise::sim {

/// Fills in `finding` with which threads are blocked, where, and on what.
void describe_deadlock(const Machine& machine, const Fault& fault, Finding& finding);
/// Fills in `finding` with which threads loop forever, and which are blocked on them.
void describe_livelock(const Machine& machine, const Fault& fault, Finding& finding);

}  // namespace lanewise::sim
