#include "sim/schedule/warp_rotation.hpp"

namespace lanewise::sim {
namespace {

// Lanes at a reconvergence point continue at once, without waiting for the other path.
u32 rank_against_reconvergence(const PolicyState& /*state*/, const LaneGroup& group,
                               LaneMask /*lanes*/) {
  return 1 - get_reconverging_rank(group);
}

}  // namespace

constinit const PolicyInfo kLatePolicy{
    .summary = "Lanes never wait to reconverge",
    .description = "lanes that diverge at a branch do not wait to reconverge",
    .choose_slice = choose_rotating_slice<rank_against_reconvergence>,
};

}  // namespace lanewise::sim
