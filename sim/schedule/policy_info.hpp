#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sim/machine/machine.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

struct PolicyState;

/// The default time slices of a warp and of a block, in warp instructions. They are long, so that
/// most blocks finish in one slice and only one block at a time needs memory. A block's slice
/// covers a slice of each of its warps.
inline constexpr u64 kWarpQuantum = u64{1} << 18;
inline constexpr u64 kBlockQuantum = kWarpQuantum * 32;

/// A move, and the maximum number of warp instructions for which it runs.
struct TimeSlice {
  Move move;
  u64 steps = 0;
};

/// The definition of a scheduling policy. Scheduler chooses the block and applies the script; a
/// policy chooses among the lanes of that block.
///
/// To add a policy, define its PolicyInfo in a file in policies/, and add a line to policies.def.
struct PolicyInfo {
  /// For a menu: "One lane at a time".
  std::string_view summary;
  /// A clause for the description of a schedule: "each lane runs alone until it blocks".
  std::string_view description;
  /// The same for Schedule::lane_order = Order::Descending under this policy.
  std::string_view descending_lanes_description =
      "at each divergent branch, the other path runs first";

  WarpModel warp_model = WarpModel::Independent;
  /// Whether the policy draws from the random generator. Its choices in a block then depend on
  /// earlier blocks, which rules out parallel execution.
  bool uses_seed = false;
  /// Whether a BlockExecutor reproduces the policy's order of execution.
  bool permits_block_batching = false;

  /// The next time slice of `block`, or nullopt if none of its lanes should run in this round. It
  /// must skip `state.suspended_lanes`, and must be fair: each lane that can move eventually does.
  std::optional<TimeSlice> (*choose_slice)(PolicyState& state, Machine& machine, const Block& block,
                                           const Subscribers& subscribers);
  /// The length of a block's time slice, in warp instructions.
  u64 (*choose_block_quantum)(PolicyState& state) = [](PolicyState&) { return kBlockQuantum; };
};

#define LANEWISE_POLICY(enumerator, name, info) extern const PolicyInfo info;
#include "sim/schedule/policies.def"
#undef LANEWISE_POLICY

const PolicyInfo& get_policy_info(Policy policy);

inline WarpModel get_warp_model(Policy policy) { return get_policy_info(policy).warp_model; }

/// Whether a run can change between two policies. The warp model of a machine is fixed.
inline bool can_switch_policy(Policy from, Policy to) {
  return get_warp_model(from) == get_warp_model(to);
}

/// PolicyInfo::description, followed by `seed` if the policy uses it.
std::string describe_policy(Policy policy, u64 seed);

}  // namespace lanewise::sim
