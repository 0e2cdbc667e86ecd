#include "sim/schedule/warp_rotation.hpp"

namespace lanewise::sim {
namespace {

// The position in Schedule::lane_order of the first of `lanes`.
u32 get_first_lane_position(const PolicyState& state, LaneMask lanes) {
  u32 position = state.lane_xor_mask == 0 ? lanes.get_first_lane() : 0;
  while (!lanes.contains(position ^ state.lane_xor_mask)) ++position;
  return position;
}

u32 rank_by_first_lane(const PolicyState& state, const LaneGroup& /*group*/, LaneMask lanes) {
  return get_first_lane_position(state, lanes);
}

// Runs only the first lane, whether it is at a reconvergence point or not.
std::optional<TimeSlice> choose_single_lane_slice(PolicyState& state, Machine& machine,
                                                  const Block& block,
                                                  const Subscribers& subscribers) {
  std::optional<TimeSlice> slice =
      choose_rotating_slice<rank_by_first_lane>(state, machine, block, subscribers);
  if (slice) {
    slice->move.lanes = LaneMask::from_lane(get_first_lane_position(state, slice->move.lanes) ^
                                            state.lane_xor_mask);
  }
  return slice;
}

}  // namespace

constinit const PolicyInfo kSerialPolicy{
    .summary = "One lane at a time",
    .description = "each lane runs alone until it blocks",
    .descending_lanes_description = "the highest lane runs first",
    .choose_slice = choose_single_lane_slice,
};

}  // namespace lanewise::sim
