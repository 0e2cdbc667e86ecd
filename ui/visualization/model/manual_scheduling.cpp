#include "ui/visualization/model/manual_scheduling.hpp"

#include <fmt/format.h>

#include "sim/check/name_formatting.hpp"
#include "sim/engine/event_log.hpp"
#include "sim/schedule/policy_info.hpp"
#include "sim/schedule/suspended_lanes.hpp"
#include "ui/visualization/model/step_caption.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

constexpr u64 kMaxStepsPerCommand = 4096;

/// Returns the displayed snapshot, or null if there is none, a seek is pending or the run has
/// ended.
const StepSnapshot* get_schedulable_snapshot(Session& session) {
  const Player::Output& output = session.get_output();
  if (!output.snapshot || output.is_seeking) return nullptr;
  if (output.snapshot->after.get_status() == LaunchStatus::Running) return output.snapshot.get();
  session.show_status_message("The run has ended. Go back to an earlier step to steer it.");
  return nullptr;
}

/// Returns the schedule without the script entries after the displayed step.
Schedule get_schedule_prefix(const Session& session) {
  Schedule schedule = session.get_schedule();
  schedule.is_witness = false;
  if (schedule.script.empty()) return schedule;
  const u64 step = session.get_output().snapshot->step;
  const ReplayState replay = session.get_output().summary->checkpoints.replay_to(step);
  std::vector<ScriptEntry> entries =
      replay.get_scheduler().get_executed_script(replay.get_machine());
  // Keep the suspensions and policy switches made at this step, which have not yet taken effect.
  for (std::size_t i = entries.size(); i < schedule.script.size(); ++i) {
    const ScriptEntry& entry = schedule.script[i];
    if (entry.action == ScriptAction::Run || entry.at_step > step) break;
    entries.push_back(entry);
  }
  schedule.script = std::move(entries);
  return schedule;
}

/// Counts the instructions that the lanes of `entry` execute until they reach an event or must
/// wait, up to `max_steps`.
u64 count_steps_to_event(Machine machine, const ScriptEntry& entry, u64 max_steps) {
  u64 step_count = 0;
  while (step_count < max_steps && machine.get_status() == LaunchStatus::Running) {
    if (machine.get_warp_model() == WarpModel::Independent)
      machine.merge_ready_groups(entry.block, entry.warp, {});
    const std::optional<Move> move = find_scripted_move(machine, entry);
    if (!move) break;
    EventLog log;
    step_count += machine.advance(*move, 1, log.add_to_subscribers({})).step_count;
    const EventCategory category = classify_events(machine.get_program(), log.events);
    if (category != EventCategory::Compute && category != EventCategory::Reconvergence) break;
  }
  return step_count;
}

bool suspends_warp(const ScriptEntry& entry, const StepSnapshot& snapshot, WarpId warp) {
  return entry.action == ScriptAction::Stall && entry.block == snapshot.get_actor().block &&
         entry.warp == warp && entry.at_step <= snapshot.step &&
         (!entry.steps || entry.at_step + *entry.steps > snapshot.step);
}

// Returns true, and shows a message, if the model is lockstep and `lanes` is not the full warp.
bool reject_partial_lockstep_warp(Session& session, const StepSnapshot& snapshot, LaneMask lanes) {
  if (snapshot.after.get_warp_model() == WarpModel::Independent || lanes.is_full()) return false;
  session.show_status_message(
      "In lockstep the lanes of a warp cannot run separately. Choose another schedule.");
  return true;
}

}  // namespace

void run_lanes(Session& session, WarpId warp, LaneMask lanes, StepGranularity granularity) {
  const StepSnapshot* snapshot = get_schedulable_snapshot(session);
  if (snapshot == nullptr || snapshot->find_block() == nullptr ||
      reject_partial_lockstep_warp(session, *snapshot, lanes))
    return;
  ScriptEntry entry{.block = snapshot->get_actor().block,
                    .warp = warp,
                    .lanes = lanes,
                    .at_step = snapshot->step};
  entry.steps =
      count_steps_to_event(snapshot->after, entry,
                           granularity == StepGranularity::Instruction ? 1 : kMaxStepsPerCommand);
  if (entry.steps == 0) {
    std::string_view state = "exited";
    for (const LaneGroupView& group : snapshot->get_lane_groups(warp)) {
      if (group.lanes.intersects(lanes)) state = describe_wait_reason(group.wait_reason);
    }
    return session.show_status_message(fmt::format("Warp {} cannot run{}: {}.", warp.value,
                                                   lanes.is_full() ? "" : " " + format_lanes(lanes),
                                                   state));
  }
  Schedule schedule = get_schedule_prefix(session);
  ScriptEntry* last_entry = schedule.script.empty() ? nullptr : &schedule.script.back();
  if (last_entry != nullptr && last_entry->action == ScriptAction::Run &&
      last_entry->block == entry.block && last_entry->warp == warp && last_entry->lanes == lanes &&
      !last_entry->until_line && last_entry->steps &&
      last_entry->at_step + *last_entry->steps == snapshot->step) {
    *last_entry->steps += *entry.steps;
  } else {
    schedule.script.push_back(entry);
  }
  session.rerun_with_schedule(std::move(schedule), snapshot->step + *entry.steps);
}

LaneMask get_suspended_lanes(const Session& session, WarpId warp) {
  LaneMask lanes;
  for (const ScriptEntry& entry : session.get_schedule().script) {
    if (suspends_warp(entry, *session.get_output().snapshot, warp)) lanes |= entry.lanes;
  }
  return lanes;
}

void toggle_suspended_lanes(Session& session, WarpId warp, LaneMask lanes) {
  const StepSnapshot* snapshot = get_schedulable_snapshot(session);
  if (snapshot == nullptr || reject_partial_lockstep_warp(session, *snapshot, lanes)) return;
  Schedule schedule = get_schedule_prefix(session);
  if (get_suspended_lanes(session, warp).intersects(lanes)) {
    for (ScriptEntry& entry : schedule.script) {
      if (suspends_warp(entry, *snapshot, warp)) entry.steps = snapshot->step - entry.at_step;
    }
    std::erase_if(schedule.script, [](const ScriptEntry& entry) { return entry.steps == 0; });
  } else {
    schedule.script.push_back({.block = snapshot->get_actor().block,
                               .warp = warp,
                               .lanes = lanes,
                               .action = ScriptAction::Stall,
                               .at_step = snapshot->step});
  }
  session.rerun_with_schedule(std::move(schedule), snapshot->step);
}

Policy get_current_policy(const Session& session) {
  Policy policy = session.get_schedule().policy;
  const u64 step = session.get_output().snapshot ? session.get_output().snapshot->step : 0;
  for (const ScriptEntry& entry : session.get_schedule().script) {
    if (entry.action == ScriptAction::Switch && entry.at_step <= step) policy = entry.policy;
  }
  return policy;
}

void switch_policy(Session& session, Policy policy) {
  const StepSnapshot* snapshot = get_schedulable_snapshot(session);
  if (snapshot == nullptr) return;
  if (get_warp_model(policy) != snapshot->after.get_warp_model()) {
    return session.show_status_message(
        "Lockstep is a different machine model, so a run cannot switch to or from it.");
  }
  Schedule schedule = get_schedule_prefix(session);
  schedule.script.push_back(
      {.action = ScriptAction::Switch, .at_step = snapshot->step, .policy = policy});
  session.rerun_with_schedule(std::move(schedule), snapshot->step);
}

}  // namespace lanewise::ui
