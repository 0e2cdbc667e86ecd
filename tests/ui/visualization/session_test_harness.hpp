#pragma once

#include <utility>

#include <doctest/doctest.h>

#include "tests/ui/visualization/test_scenarios.hpp"
#include "ui/visualization/model/session.hpp"

namespace lanewise::ui {

/// Drives a `Session` with no window.
struct SessionTestHarness {
  explicit SessionTestHarness(Session::Settings settings = {}) : session(std::move(settings)) {}

  void open_scenario(const sim::Scenario& scenario, std::string_view variant_name = {}) {
    session.open_scenario(scenario, variant_name);
    session.wait_until_idle();
    REQUIRE_MESSAGE(session.get_output().snapshot, session.get_output().error);
  }
  void seek(u64 step) {
    session.seek(step);
    session.wait_until_idle();
  }
  /// Returns false, without moving, at the end of the run.
  bool step_by_event() {
    if (get_snapshot().after.get_status() != sim::LaunchStatus::Running) return false;
    session.step_by(Direction::Forward, StepGranularity::Event);
    session.wait_until_idle();
    return true;
  }
  /// Steps forward by event until one of `category`.
  void step_to_category(EventCategory category) {
    do {
      REQUIRE(step_by_event());
    } while (get_snapshot().get_category() != category);
  }

  const StepSnapshot& get_snapshot() const { return *session.get_output().snapshot; }
  const RunSummary& get_summary() const { return *session.get_output().summary; }

  Session session;
};

}  // namespace lanewise::ui
