#pragma once

#include <random>
#include <vector>

#include "sim/schedule/policy_info.hpp"
#include "sim/schedule/suspended_lanes.hpp"

namespace lanewise::sim {

/// The state that policies read and update. All policies of a run share it, because a script can
/// switch between them.
struct PolicyState {
  PolicyState(const Schedule& schedule, u32 warp_count);

  u32 generate_random_index(std::size_t bound) { return static_cast<u32>(random() % bound); }
  /// Makes the first warp of `warp_order` the next one to run.
  void restart_warp_order();

  std::mt19937_64 random;
  SuspendedLanes suspended_lanes;
  /// In each round, lanes that yielded before the round began run once more.
  u64 round_start_step = 0;

  /// Schedule::warp_order, as a sequence and the length of each warp's time slice.
  std::vector<WarpId> warp_order;
  u64 warp_quantum;
  /// Schedule::lane_order: lanes are ordered by their index xor this mask.
  u32 lane_xor_mask = 0;

  /// The scheduled warp, as an index into `warp_order`, and the step count at which its time slice
  /// ends.
  u32 warp_position = 0;
  u64 warp_slice_end = 0;
};

}  // namespace lanewise::sim
