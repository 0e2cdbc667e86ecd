#pragma once

#include "sim/machine/program.hpp"

namespace lanewise::sim {

/// Whether lanes that continue from `reconvergence_pc` do more than return.
bool has_remaining_work(const Program& program, Pc reconvergence_pc);

}  // namespace lanewise::sim
