#pragma once

#include "ui/visualization/model/session.hpp"

/// Manual scheduling ("Steer" in the window). Each command keeps the run up to the displayed step
/// and appends an entry to the schedule's script; the policy schedules the remaining steps.
namespace lanewise::ui {

/// Runs only `lanes` of `warp` in the displayed block, for one instruction or up to their next
/// event.
void run_lanes(Session& session, sim::WarpId warp, sim::LaneMask lanes,
               StepGranularity granularity);

/// The lanes of `warp` that, at the displayed step, run only when no other lanes can.
sim::LaneMask get_suspended_lanes(const Session& session, sim::WarpId warp);
/// Resumes the whole warp if any of `lanes` is suspended, and otherwise suspends `lanes`.
void toggle_suspended_lanes(Session& session, sim::WarpId warp, sim::LaneMask lanes);

/// The policy in effect at the displayed step.
sim::Policy get_current_policy(const Session& session);
void switch_policy(Session& session, sim::Policy policy);

}  // namespace lanewise::ui
