#include <vector>

#include "sim/schedule/policy_state.hpp"

namespace lanewise::sim {
namespace {

constexpr u32 kMaxRandomBlockSliceSteps = 96;
constexpr u32 kMaxRandomMoveSteps = 12;

// Any legal move, sometimes with a random subset of its lanes. Lane groups are merged at random
// too.
std::optional<TimeSlice> choose_random_slice(PolicyState& state, Machine& machine,
                                             const Block& block, const Subscribers& subscribers) {
  if (state.generate_random_index(2) == 0)
    machine.merge_ready_groups(block.id, {state.generate_random_index(block.warps.size())},
                               subscribers);
  std::vector<Move> moves = machine.get_legal_moves(block);
  for (Move& move : moves) move.lanes -= state.suspended_lanes.get_lanes(block.id, move.warp);
  std::erase_if(moves, [](const Move& move) { return move.lanes.none(); });
  if (moves.empty()) return std::nullopt;
  state.suspended_lanes.record_progress();
  Move move = moves[state.generate_random_index(moves.size())];
  if (state.generate_random_index(4) == 0) {
    const LaneMask subset = move.lanes & LaneMask(static_cast<u32>(state.random()));
    if (subset.any()) move.lanes = subset;
  }
  return TimeSlice{move, 1 + state.generate_random_index(kMaxRandomMoveSteps)};
}

u64 choose_random_block_quantum(PolicyState& state) {
  return 1 + state.generate_random_index(kMaxRandomBlockSliceSteps);
}

}  // namespace

constinit const PolicyInfo kRandomPolicy{
    .summary = "Any legal order; again for a new seed",
    .description = "warps and lanes are interleaved at random",
    .uses_seed = true,
    .choose_slice = choose_random_slice,
    .choose_block_quantum = choose_random_block_quantum,
};

}  // namespace lanewise::sim
