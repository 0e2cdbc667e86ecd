#include "sim/explore/schedule_portfolio.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "sim/explore/unchecked_simulation.hpp"

namespace lanewise::sim {
namespace {

/// Policies that make warps diverge take up to 32 times as many steps, so in a long run they apply
/// for a limited number of steps.
u64 compute_policy_duration(const ExecutionCounters& reference) {
  return std::max<u64>(u64{1} << 18, reference.warp_instructions / 2);
}

Schedule limit_policy_duration(Schedule schedule, const ExecutionCounters& reference,
                               u64 start_step = 0) {
  const u64 duration = compute_policy_duration(reference);
  if (reference.thread_instructions <= duration) return schedule;
  if (start_step != 0) {
    schedule.script.push_back(
        make_switch_entry(std::exchange(schedule.policy, Policy::Independent), start_step));
  }
  schedule.script.push_back(make_switch_entry(Policy::Independent, start_step + duration));
  return schedule;
}

bool accesses_shared_or_global(const Op& op) {
  return (op.kind == OpKind::Load || op.kind == OpKind::Store || op.kind == OpKind::Atomic) &&
         op.space != ptx::Space::Param && op.space != ptx::Space::Local;
}

/// Stalls the first lanes that access memory at or after `step`.
void add_priority_drop(const Launch& launch, u64 step, std::mt19937_64& random,
                       Schedule& schedule) {
  constexpr u64 kMaxSearchSteps = 256;
  UncheckedSimulation simulation(launch, schedule);
  simulation.run(step);
  while (simulation.is_running() && simulation.get_step_count() < step + kMaxSearchSteps) {
    Actor actor = simulation.execute_step();
    if (actor.lanes.none() || !accesses_shared_or_global(launch.program->get_op(actor.pc)))
      continue;
    const LaneMask subset = actor.lanes & LaneMask(static_cast<u32>(random()));
    if (random() % 2 == 0 && subset.any()) actor.lanes = subset;
    schedule.script.push_back(
        make_suspend_entry(actor, simulation.get_step_count() - 1, ScriptAction::Stall));
    return;
  }
}

}  // namespace

std::vector<Schedule> make_converged_schedules() {
  return {{.warp_order = WarpOrder::Descending, .block_order = Order::Descending},
          {.warp_order = WarpOrder::RoundRobin},
          {.warp_order = WarpOrder::Shuffled, .block_order = Order::Shuffled}};
}

std::vector<Schedule> make_minimal_portfolio(const ExecutionCounters& reference) {
  return {make_converged_schedules().front(),
          limit_policy_duration({.policy = Policy::Serial}, reference)};
}

std::vector<Schedule> make_portfolio(const Launch& launch, const ExecutionCounters& reference) {
  std::vector<Schedule> schedules = make_minimal_portfolio(reference);
  schedules.insert(schedules.end(),
                   {limit_policy_duration({.policy = Policy::Late}, reference),
                    limit_policy_duration(
                        {.policy = Policy::Serial, .lane_order = Order::Descending}, reference),
                    {.warp_order = WarpOrder::RoundRobin},
                    {.lane_order = Order::Descending},
                    limit_policy_duration({.policy = Policy::Late, .lane_order = Order::Descending},
                                          reference)});
  const u32 last_warp = launch.get_warps_per_block() - 1;
  if (last_warp == 0 && launch.grid.count() == 1) return schedules;
  for (const u32 warp : {0U, last_warp, last_warp / 2}) {
    const Schedule stalled{.script = {{.warp = {warp}, .action = ScriptAction::Stall}}};
    if (!std::ranges::contains(schedules, stalled)) schedules.push_back(stalled);
  }
  return schedules;
}

Schedule make_seeded_schedule(const Launch& launch, const ExecutionCounters& reference, u64 seed) {
  std::mt19937_64 random(seed);
  const auto pick_random_step = [&] {
    return random() % std::max<u64>(reference.warp_instructions, 1);
  };
  const u64 priority_drop_count = seed % 4;
  if (priority_drop_count == 0) {
    const bool is_long_run = reference.warp_instructions > compute_policy_duration(reference);
    return limit_policy_duration({.policy = Policy::Random, .seed = seed}, reference,
                                 is_long_run ? pick_random_step() : 0);
  }
  Schedule schedule{.warp_order = WarpOrder::Shuffled,
                    .seed = seed,
                    .block_order = Order::Shuffled,
                    .lane_order = Order::Shuffled};
  std::vector<u64> steps(priority_drop_count);
  std::ranges::generate(steps, pick_random_step);
  std::ranges::sort(steps);
  for (const u64 step : steps) {
    const u64 min_step = schedule.script.empty() ? 0 : schedule.script.back().at_step + 1;
    add_priority_drop(launch, std::max(step, min_step), random, schedule);
  }
  return schedule;
}

}  // namespace lanewise::sim
