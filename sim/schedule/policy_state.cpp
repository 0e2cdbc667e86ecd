#include "sim/schedule/policy_state.hpp"

#include <algorithm>
#include <utility>

namespace lanewise::sim {

PolicyState::PolicyState(const Schedule& schedule, u32 warp_count)
    : random(schedule.seed),
      warp_quantum(schedule.warp_order == WarpOrder::RoundRobin ? 1 : kWarpQuantum) {
  for (WarpId warp; warp.value < warp_count; ++warp.value) {
    warp_order.push_back(warp);
    // Not std::shuffle, whose result differs between standard libraries.
    if (schedule.warp_order == WarpOrder::Shuffled)
      std::swap(warp_order.back(), warp_order[generate_random_index(warp_order.size())]);
  }
  if (schedule.warp_order == WarpOrder::Descending) std::ranges::reverse(warp_order);
  if (schedule.lane_order != Order::Ascending) {
    lane_xor_mask =
        schedule.lane_order == Order::Descending ? kWarpSize - 1 : generate_random_index(kWarpSize);
  }
}

void PolicyState::restart_warp_order() {
  // The last position, since choosing the next time slice advances by one and wraps to the first.
  warp_position = static_cast<u32>(warp_order.size()) - 1;
  warp_slice_end = 0;
}

}  // namespace lanewise::sim
