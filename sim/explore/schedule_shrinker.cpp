#include "sim/explore/schedule_shrinker.hpp"

#include <algorithm>

#include "sim/explore/unchecked_simulation.hpp"
#include "sim/schedule/policy_info.hpp"

namespace lanewise::sim {
namespace {

// Greedily minimizes a failing schedule, in the manner of delta debugging.
class ScheduleShrinker {
 public:
  ScheduleShrinker(const Launch& launch, Schedule schedule,
                   const std::function<bool(const Schedule&)>& is_failing)
      : launch_(launch), best_(std::move(schedule)), is_failing_(is_failing) {}

  Schedule shrink() {
    remove_decisions();
    const bool has_only_switches = std::ranges::all_of(best_.script, [](const ScriptEntry& entry) {
      return entry.action == ScriptAction::Switch;
    });
    if (best_.policy != Policy::Independent && has_only_switches) {
      minimize_policy_interval();
      remove_decisions();
    }
    for (std::size_t index = 0; index < best_.script.size(); ++index) {
      if (best_.script[index].action != ScriptAction::Stall) continue;
      try_edit([&](Schedule& schedule) { schedule.script[index].action = ScriptAction::Hold; });
    }
    return best_;
  }

 private:
  /// Applies `edit` to `best_` if the edited schedule still fails, and returns whether it did.
  template <class Edit>
  bool try_edit(const Edit& edit) {
    Schedule candidate = best_;
    edit(candidate);
    if (candidate == best_ || !is_failing_(candidate)) return false;
    best_ = std::move(candidate);
    return true;
  }

  void remove_decisions() {
    for (std::size_t index = best_.script.size(); index-- != 0;) {
      try_edit([&](Schedule& schedule) { schedule.script.erase(schedule.script.begin() + index); });
    }
    try_edit([](Schedule& schedule) { schedule.block_order = {}; });
    try_edit([](Schedule& schedule) { schedule.warp_order = {}; });
    try_edit([](Schedule& schedule) { schedule.lane_order = {}; });
    try_edit([](Schedule& schedule) { schedule.policy = {}; });
    try_edit([](Schedule& schedule) {
      if (schedule.block_order == Order::Shuffled) schedule.block_order = Order::Descending;
    });
    try_edit([](Schedule& schedule) {
      if (schedule.warp_order == WarpOrder::Shuffled) schedule.warp_order = WarpOrder::Descending;
    });
  }

  u64 count_steps(const Schedule& schedule) const {
    UncheckedSimulation simulation(launch_, schedule);
    simulation.run();
    return simulation.get_step_count();
  }

  /// Binary-searches for the latest step at which the policy can start. One Hold there can often
  /// replace the policy; otherwise its duration is minimized too.
  void minimize_policy_interval() {
    const Policy policy = best_.policy;
    const u64 duration = best_.script.empty() ? 0 : best_.script.front().at_step;
    Schedule base_schedule = best_;
    base_schedule.policy = Policy::Independent;
    base_schedule.script.clear();
    const auto make_interval_edit = [&](u64 start_step, u64 length) {
      return [&, start_step, length](Schedule& schedule) {
        schedule = base_schedule;
        schedule.policy = start_step == 0 ? policy : Policy::Independent;
        if (start_step != 0) schedule.script.push_back(make_switch_entry(policy, start_step));
        if (length != 0)
          schedule.script.push_back(make_switch_entry(Policy::Independent, start_step + length));
      };
    };
    u64 start = 0;
    for (u64 passing_start = count_steps(base_schedule); start + 1 < passing_start;) {
      const u64 middle = start + (passing_start - start) / 2;
      (try_edit(make_interval_edit(middle, duration)) ? start : passing_start) = middle;
    }
    if (try_replace_policy_with_hold(base_schedule, start)) return;
    u64 failing_length = duration != 0 ? duration : count_steps(best_) - start;
    for (u64 passing_length = 0; passing_length + 1 < failing_length;) {
      const u64 middle = passing_length + (failing_length - passing_length) / 2;
      (try_edit(make_interval_edit(start, middle)) ? failing_length : passing_length) = middle;
    }
  }

  bool try_replace_policy_with_hold(const Schedule& base_schedule, u64 step) {
    constexpr u64 kMaxCandidateSteps = 3;
    UncheckedSimulation simulation(launch_, base_schedule);
    simulation.run(step - std::min<u64>(step, 1));
    for (u64 tried = 0; tried < kMaxCandidateSteps && simulation.is_running(); ++tried) {
      Actor actor = simulation.execute_step();
      const LaneMask group = actor.lanes;
      if (group.none()) break;
      const LaneMask first_lane = LaneMask::from_lane(group.get_first_lane());
      const LaneMask lower_half = LaneMask::from_lane_count(kWarpSize / 2);
      for (const LaneMask lanes :
           {group, group - lower_half, group & lower_half, group - first_lane, first_lane}) {
        actor.lanes = lanes;
        if (lanes.any() && try_edit([&](Schedule& schedule) {
              schedule = base_schedule;
              schedule.script = {make_suspend_entry(actor, simulation.get_step_count() - 1)};
            })) {
          return true;
        }
      }
    }
    return false;
  }

  const Launch& launch_;
  Schedule best_;
  const std::function<bool(const Schedule&)>& is_failing_;
};

}  // namespace

u32 count_decisions(const Schedule& schedule) {
  const auto is_non_default = {schedule.policy != Policy{}, schedule.warp_order != WarpOrder{},
                               schedule.block_order != Order{}, schedule.lane_order != Order{}};
  return static_cast<u32>(schedule.script.size() + std::ranges::count(is_non_default, true));
}

u32 compute_complexity(const Schedule& schedule) {
  const auto uses_seed = [](Policy policy) { return get_policy_info(policy).uses_seed; };
  const bool is_random = uses_seed(schedule.policy) ||
                         std::ranges::any_of(schedule.script, uses_seed, &ScriptEntry::policy);
  // A Hold identifies a thread and a source line, so it is more informative than an order.
  const auto hold_count =
      std::ranges::count(schedule.script, ScriptAction::Hold, &ScriptEntry::action);
  return (is_random ? 100 : 0) + 4 * count_decisions(schedule) - static_cast<u32>(hold_count);
}

Schedule shrink_schedule(const Launch& launch, Schedule schedule,
                         const std::function<bool(const Schedule&)>& is_failing) {
  return ScheduleShrinker(launch, std::move(schedule), is_failing).shrink();
}

}  // namespace lanewise::sim
