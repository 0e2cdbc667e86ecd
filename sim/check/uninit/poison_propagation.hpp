#pragma once

#include "sim/check/uninit/poison_state.hpp"
#include "sim/machine/machine.hpp"

namespace lanewise::sim {

/// Updates the poison of the results of an instruction that is about to execute.
void propagate_through_op(const Op& op, const OpInfo& info, const Registers& values,
                          LaneMask active_lanes, RegisterPoison& register_poison);

/// Updates the poison of the results of a shuffle, vote, match or redux that has just completed.
void propagate_through_collective(const Machine& machine, const Warp& warp,
                                  const CollectiveEvent& event, RegisterPoison& register_poison);

/// Updates the poison of the results of an `mma` or `wmma.mma` that the whole warp is about to
/// execute.
void propagate_through_matrix_multiply(const Op& op, const OpInfo& info, const Registers& values,
                                       RegisterPoison& register_poison);

}  // namespace lanewise::sim
