#pragma once

#include <optional>

#include "sim/schedule/lane_group_ranking.hpp"
#include "sim/schedule/policy_state.hpp"

namespace lanewise::sim {

/// Ranks a lane group, of which `lanes` are not suspended. The group of lowest rank runs first.
using LaneGroupRanker = u32(const PolicyState& state, const LaneGroup& group, LaneMask lanes);

/// The next move of the scheduled warp, or nullopt if all its lanes are blocked, are suspended or
/// have yielded in this round.
template <LaneGroupRanker GetRank>
std::optional<Move> choose_warp_move(PolicyState& state, const Machine& machine,
                                     const Block& block) {
  const WarpId id = state.warp_order[state.warp_position];
  const LaneMask suspended =
      state.suspended_lanes.empty() ? LaneMask{} : state.suspended_lanes.get_lanes(block.id, id);
  const LaneGroup* next = find_next_group(
      machine, block.warps[id.value],
      [&](const LaneGroup& group) { return !suspended.contains_all(group.lanes); },
      [&](const LaneGroup& group) { return GetRank(state, group, group.lanes - suspended); },
      state.lane_xor_mask % 2 == 0 ? TieBreak::StackTop : TieBreak::StackBottom);
  if (next == nullptr || next->yield_step > state.round_start_step) return std::nullopt;
  if (next->yield_step == 0) state.suspended_lanes.record_progress();
  return Move{block.id, id, next->lanes - suspended};
}

/// A PolicyInfo::choose_slice that rotates through the warps in Schedule::warp_order. Each warp
/// runs until it blocks or its time slice ends.
template <LaneGroupRanker GetRank>
std::optional<TimeSlice> choose_rotating_slice(PolicyState& state, Machine& machine,
                                               const Block& block,
                                               const Subscribers& /*subscribers*/) {
  const u64 step = machine.get_counters().warp_instructions;
  std::optional<Move> move;
  if (step < state.warp_slice_end) move = choose_warp_move<GetRank>(state, machine, block);
  for (u32 tried_count = 0; !move && tried_count < state.warp_order.size(); ++tried_count) {
    if (++state.warp_position == state.warp_order.size()) state.warp_position = 0;
    state.warp_slice_end = step + state.warp_quantum;
    move = choose_warp_move<GetRank>(state, machine, block);
  }
  if (!move) return std::nullopt;
  return TimeSlice{*move, state.warp_slice_end - step};
}

}  // namespace lanewise::sim
