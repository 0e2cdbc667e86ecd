#include "sim/schedule/warp_rotation.hpp"

namespace lanewise::sim {
namespace {

// Under WarpModel::Lockstep only the group on top of the reconvergence stack can move, so there is
// nothing to rank.
u32 rank_equally(const PolicyState& /*state*/, const LaneGroup& /*group*/, LaneMask /*lanes*/) {
  return 0;
}

}  // namespace

constinit const PolicyInfo kLockstepPolicy{
    .summary = "One program counter per warp (pre-Volta)",
    .description = "warps run in lockstep, as before Volta",
    .warp_model = WarpModel::Lockstep,
    .choose_slice = choose_rotating_slice<rank_equally>,
};

}  // namespace lanewise::sim
