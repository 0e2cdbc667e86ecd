#pragma once

// The rules of divergent control flow that the warp interpreter and block-batched execution share.
// Where lanes reconverge is decided once, by the decoder: see Op::reconvergence_pc.

#include "sim/machine/ids.hpp"

namespace lanewise::sim {

/// Whether the lanes of a warp take both sides of a branch.
constexpr bool is_divergent_branch(LaneMask lanes, LaneMask taken) {
  return taken.any() && taken != lanes;
}

/// As on an H100, the side with fewer lanes runs first, and the fall-through side on a tie.
constexpr bool is_taken_side_first(LaneMask taken, LaneMask not_taken) {
  return taken.count() < not_taken.count();
}

/// A backward jump ends an iteration of a loop; see spin_detection.hpp.
constexpr bool is_backward_jump(Pc branch_pc, Pc target) { return target <= branch_pc; }

}  // namespace lanewise::sim
