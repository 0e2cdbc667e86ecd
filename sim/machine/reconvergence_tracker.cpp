#include "sim/machine/reconvergence_tracker.hpp"

#include <algorithm>
#include <utility>

namespace lanewise::sim {
namespace {

bool has_reached(const LaneGroup& group, const ReconvergencePoint& point) {
  return group.pc == point.pc && group.call_stack.size() == point.call_depth &&
         group.lanes.intersects(point.lanes);
}

}  // namespace

LaneGroup& ReconvergenceTracker::split_group(std::size_t group_index, LaneMask lanes) {
  warp_.groups[group_index].lanes -= lanes;
  LaneGroup& new_group = warp_.groups.emplace_back(warp_.groups[group_index]);
  new_group.lanes = lanes;
  return new_group;
}

void ReconvergenceTracker::add_reconvergence_point(const LaneGroup& group,
                                                   std::optional<Pc> reconvergence_pc) {
  if (!reconvergence_pc && group.call_stack.empty()) return;
  const auto call_depth = static_cast<u32>(group.call_stack.size());
  const ReconvergencePoint point =
      reconvergence_pc
          ? ReconvergencePoint{group.lanes, *reconvergence_pc, call_depth}
          : ReconvergencePoint{
                group.lanes, {group.call_stack.back().call_pc.value + 1}, call_depth - 1};
  for (ReconvergencePoint& existing : warp_.reconvergence_points) {
    if (existing.pc == point.pc && existing.call_depth == point.call_depth &&
        existing.lanes.intersects(point.lanes)) {
      existing.lanes |= point.lanes;
      return;
    }
  }
  warp_.reconvergence_points.push_back(point);
}

bool ReconvergenceTracker::is_at_reconvergence_point(const LaneGroup& group) const {
  return std::ranges::any_of(warp_.reconvergence_points, [&](const ReconvergencePoint& point) {
    return has_reached(group, point);
  });
}

void ReconvergenceTracker::skip_reconvergence(LaneGroup& group) {
  for (ReconvergencePoint& point : warp_.reconvergence_points) {
    if (has_reached(group, point)) point.lanes -= group.lanes;
  }
  group.wait_reason = WaitReason::None;
}

void ReconvergenceTracker::wait_if_at_reconvergence_point(LaneGroup& group) {
  for (ReconvergencePoint& point : warp_.reconvergence_points) {
    if (has_reached(group, point)) {
      group.wait_reason = WaitReason::Reconvergence;
    } else if (group.wait_reason == WaitReason::Reconvergence) {
      point.lanes -= group.lanes;  // The lanes bypassed this inner point.
    }
  }
}

bool ReconvergenceTracker::try_complete_reconvergence() {
  for (auto point = warp_.reconvergence_points.begin(); point != warp_.reconvergence_points.end();
       ++point) {
    LaneMask waiting_lanes;
    for (const LaneGroup& group : warp_.groups) {
      if (group.wait_reason == WaitReason::Reconvergence && has_reached(group, *point))
        waiting_lanes |= group.lanes;
    }
    if (!waiting_lanes.contains_all(point->lanes & warp_.live_lanes)) continue;
    warp_.reconvergence_points.erase(point);
    for (LaneGroup& group : warp_.groups) {
      if (waiting_lanes.contains_all(group.lanes)) group.wait_reason = WaitReason::None;
    }
    if (waiting_lanes.any()) merge_groups(waiting_lanes);
    return true;
  }
  return false;
}

void ReconvergenceTracker::reconverge_slow_path() {
  do {
    for (LaneGroup& group : warp_.groups) {
      if (group.wait_reason == WaitReason::None) wait_if_at_reconvergence_point(group);
    }
  } while (try_complete_reconvergence());
}

void ReconvergenceTracker::merge_ready_groups_slow_path() {
  for (std::size_t index = 0; index + 1 < warp_.groups.size(); ++index) {
    const LaneGroup& first_group = warp_.groups[index];
    if (first_group.wait_reason != WaitReason::None) continue;
    LaneMask lanes;
    for (const LaneGroup& group : std::span(warp_.groups).subspan(index)) {
      if (group.wait_reason == WaitReason::None && group.pc == first_group.pc) lanes |= group.lanes;
    }
    merge_groups(lanes);
  }
}

// The lowest group on the stack absorbs the others that have the same call stack.
void ReconvergenceTracker::merge_groups(LaneMask lanes) {
  LaneGroup* merged = nullptr;
  for (LaneGroup& group : warp_.groups) {
    if (!lanes.contains_all(group.lanes)) continue;
    if (merged == nullptr) {
      merged = &group;
    } else if (group.call_stack == merged->call_stack) {
      merged->lanes |= std::exchange(group.lanes, {});
      merged->has_skipped_barrier |= group.has_skipped_barrier;
      merged->alloca_bytes = std::max(merged->alloca_bytes, group.alloca_bytes);
    }
  }
  const auto is_empty = [](const LaneGroup& group) { return group.lanes.none(); };
  if (merged == nullptr || std::erase_if(warp_.groups, is_empty) == 0) return;
  merged->yield_step = 0;
  for (Observer* observer : subscribers_.control_flow) {
    observer->on_merge(machine_, {machine_.make_actor(block_, warp_id_, *merged)});
  }
}

}  // namespace lanewise::sim
