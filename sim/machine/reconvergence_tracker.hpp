#pragma once

#include "sim/machine/machine.hpp"

namespace lanewise::sim {

/// Splits and merges the lane groups of one warp, and tracks its reconvergence points. Every change
/// invalidates references to the groups.
class ReconvergenceTracker {
 public:
  ReconvergenceTracker(const Machine& machine, Block& block, WarpId warp_id,
                       const Subscribers& subscribers)
      : machine_(machine),
        block_(block),
        warp_id_(warp_id),
        warp_(block.warps[warp_id.value]),
        subscribers_(subscribers) {}

  /// Moves `lanes` from a group to a new copy of that group, on top of the reconvergence stack.
  LaneGroup& split_group(std::size_t group_index, LaneMask lanes);
  /// Records that the lanes of `group`, which are about to diverge, reconverge at
  /// `reconvergence_pc`, or after the current call if it is nullopt.
  void add_reconvergence_point(const LaneGroup& group, std::optional<Pc> reconvergence_pc);
  /// Whether `group`, which has just reached its instruction, must wait there for other lanes.
  bool is_at_reconvergence_point(const LaneGroup& group) const;
  /// Lets `group` continue from a reconvergence point without the lanes that it was waiting for.
  void skip_reconvergence(LaneGroup& group);

  /// Makes groups at a reconvergence point wait, and merges them once all its lanes have arrived.
  void reconverge() {
    if (!warp_.reconvergence_points.empty()) reconverge_slow_path();
  }
  /// Merges the groups that are at the same instruction and are not waiting.
  void merge_ready_groups() {
    if (warp_.groups.size() > 1) merge_ready_groups_slow_path();
  }

 private:
  void reconverge_slow_path();
  void wait_if_at_reconvergence_point(LaneGroup& group);
  bool try_complete_reconvergence();
  void merge_ready_groups_slow_path();
  void merge_groups(LaneMask lanes);

  const Machine& machine_;
  const Block& block_;
  WarpId warp_id_;
  Warp& warp_;
  const Subscribers& subscribers_;
};

}  // namespace lanewise::sim
