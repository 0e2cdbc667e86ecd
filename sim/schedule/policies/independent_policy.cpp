#include "sim/schedule/warp_rotation.hpp"

namespace lanewise::sim {
namespace {

u32 rank_for_reconvergence(const PolicyState& /*state*/, const LaneGroup& group,
                           LaneMask /*lanes*/) {
  return get_reconverging_rank(group);
}

}  // namespace

constinit const PolicyInfo kIndependentPolicy{
    .summary = "Independent thread scheduling (Volta+)",
    .description = "converged lanes run together, as in the default schedule",
    .permits_block_batching = true,
    .choose_slice = choose_rotating_slice<rank_for_reconvergence>,
};

}  // namespace lanewise::sim
