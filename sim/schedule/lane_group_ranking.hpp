#pragma once

#include <utility>

#include "sim/machine/machine.hpp"

namespace lanewise::sim {

/// Which of two lane groups of equal rank runs first, by position on the warp's reconvergence
/// stack.
enum class TieBreak : u8 { StackTop, StackBottom };

/// The rank that hardware uses: lanes at a reconvergence point wait until the others yield or
/// block.
inline u32 get_reconverging_rank(const LaneGroup& group) {
  return group.wait_reason == WaitReason::Reconvergence ? 1 : 0;
}

/// Among the groups of `warp` that can move and satisfy `is_eligible`: the one that yielded least
/// recently, and then has the lowest `get_rank`. Returns null if there is none.
template <class Predicate, class GetRank>
const LaneGroup* find_next_group(const Machine& machine, const Warp& warp, Predicate is_eligible,
                                 GetRank get_rank, TieBreak tie_break) {
  const auto get_key = [&](const LaneGroup& group) {
    return std::pair(group.yield_step, get_rank(group));
  };
  const LaneGroup* best = nullptr;
  for (const LaneGroup& group : warp.groups) {
    if (!machine.can_move(warp, group) || !is_eligible(group)) continue;
    if (best == nullptr || (tie_break == TieBreak::StackTop ? get_key(group) <= get_key(*best)
                                                            : get_key(group) < get_key(*best))) {
      best = &group;
    }
  }
  return best;
}

}  // namespace lanewise::sim
