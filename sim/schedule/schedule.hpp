#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "sim/machine/ids.hpp"

namespace lanewise::sim {

/// How the lanes of a block are scheduled. See PolicyInfo for the properties of each policy.
enum class Policy : u8 {
#define LANEWISE_POLICY(enumerator, name, info) enumerator,
#include "sim/schedule/policies.def"
#undef LANEWISE_POLICY
};
inline constexpr auto kPolicyNames = std::to_array<std::string_view>({
#define LANEWISE_POLICY(enumerator, name, info) name,
#include "sim/schedule/policies.def"
#undef LANEWISE_POLICY
});

constexpr std::string_view get_name(Policy policy) {
  return kPolicyNames[static_cast<std::size_t>(policy)];
}

/// Which warp of a block runs next. RoundRobin switches warps after every instruction; the others
/// run a warp until it blocks. The Random policy ignores it.
enum class WarpOrder : u8 { Ascending, Descending, RoundRobin, Shuffled };
inline constexpr std::array<std::string_view, 4> kWarpOrderNames = {"ascending", "descending",
                                                                    "round-robin", "shuffled"};

enum class Order : u8 { Ascending, Descending, Shuffled };
inline constexpr std::array<std::string_view, 3> kOrderNames = {"ascending", "descending",
                                                                "shuffled"};

enum class ScriptAction : u8 {
  /// Only `lanes` run: for `steps` instructions, until they reach `until_line` of the user's
  /// source, or until none of them can move, whichever comes first.
  Run,
  /// Suspends `lanes` until no other lane can make progress, or for at most `steps` steps.
  Hold,
  /// Gives `lanes` the lowest priority, permanently or for `steps` steps: they run only when no
  /// other lane can.
  Stall,
  /// Switches to `policy`. See can_switch_policy.
  Switch,
};
inline constexpr std::array<std::string_view, 4> kScriptActionNames = {"run", "hold", "stall",
                                                                       "switch"};

/// One scheduling decision. Appending an entry to a script changes no step before its `at_step`.
struct ScriptEntry {
  BlockId block;
  WarpId warp;
  LaneMask lanes = LaneMask::all();
  std::optional<u64> steps;
  std::optional<u32> until_line;
  ScriptAction action = ScriptAction::Run;
  /// The policy schedules until the step count reaches this value.
  u64 at_step = 0;
  Policy policy = Policy::Independent;

  friend bool operator==(const ScriptEntry&, const ScriptEntry&) = default;
};

/// The same schedule always gives the same run.
struct Schedule {
  Policy policy = Policy::Independent;
  WarpOrder warp_order = WarpOrder::Ascending;
  u64 seed = 1;
  /// Executed in order; the policy schedules between the entries and after the last.
  std::vector<ScriptEntry> script;
  /// The order in which blocks start, within each wave of blocks that are resident at once.
  Order block_order = Order::Ascending;
  /// Which side of a divergent branch runs first; under Serial, which lane.
  Order lane_order = Order::Ascending;
  /// Schedule exploration found this schedule, so its result must be compared with that of the
  /// default schedule.
  bool is_witness = false;

  friend bool operator==(const Schedule&, const Schedule&) = default;
};

}  // namespace lanewise::sim
