#include "sim/schedule/suspended_lanes.hpp"

#include <algorithm>
#include <utility>

#include "sim/schedule/lane_group_ranking.hpp"

namespace lanewise::sim {
namespace {

/// A spin loop that contains barriers or branches is indistinguishable from progress, so a
/// suspension ends after this many steps.
constexpr u64 kSuspensionTimeoutSteps = u64{1} << 20;

}  // namespace

std::optional<Move> find_scripted_move(const Machine& machine, const ScriptEntry& entry) {
  const Block* block = machine.find_block(entry.block);
  if (block == nullptr) return std::nullopt;

  const auto is_at_target_line = [&](const LaneGroup& group) {
    const Pc site = machine.make_actor(*block, entry.warp, group).site;
    return machine.get_program().is_user_code(site) &&
           machine.get_program().get_location(site).line == entry.until_line;
  };
  const auto is_eligible = [&](const LaneGroup& group) {
    return group.lanes.intersects(entry.lanes) && !(entry.until_line && is_at_target_line(group));
  };
  const LaneGroup* chosen = find_next_group(machine, block->warps[entry.warp.value], is_eligible,
                                            get_reconverging_rank, TieBreak::StackTop);
  if (chosen == nullptr) return std::nullopt;
  return Move{entry.block, entry.warp, chosen->lanes & entry.lanes};
}

void SuspendedLanes::add(const ScriptEntry& entry, u64 current_step) {
  suspensions_.push_back(entry);
  suspensions_.back().at_step = timeout_start_step_ = current_step;
  has_progress_ = true;
}

void SuspendedLanes::remove_expired(u64 current_step) {
  std::erase_if(suspensions_, [&](const ScriptEntry& suspension) {
    return suspension.steps && current_step - suspension.at_step >= *suspension.steps;
  });
}

LaneMask SuspendedLanes::get_lanes(BlockId block, WarpId warp) const {
  LaneMask lanes;
  for (const ScriptEntry& suspension : suspensions_) {
    if (suspension.block == block && suspension.warp == warp) lanes |= suspension.lanes;
  }
  return lanes;
}

std::optional<Move> SuspendedLanes::finish_pass(const Machine& machine) {
  const u64 current_step = machine.get_counters().warp_instructions;
  const bool is_timed_out = current_step - timeout_start_step_ > kSuspensionTimeoutSteps;
  if (std::exchange(has_progress_, false) && !is_timed_out) return std::nullopt;
  for (auto suspension = suspensions_.begin(); suspension != suspensions_.end(); ++suspension) {
    const std::optional<Move> move = find_scripted_move(machine, *suspension);
    if (!move) continue;
    if (suspension->action == ScriptAction::Hold || is_timed_out) {
      suspensions_.erase(suspension);
    } else {
      std::rotate(suspension, suspension + 1, suspensions_.end());
    }
    timeout_start_step_ = current_step;
    has_progress_ = true;
    return move;
  }
  return std::nullopt;
}

}  // namespace lanewise::sim
