#pragma once

#include <map>

#include "sim/lesson/caption_template.hpp"
#include "sim/scenario/scenario.hpp"

namespace lanewise::sim {

/// A beat with its step located and its placeholders expanded.
struct ResolvedBeat {
  Beat beat;
  /// The number of steps executed; 0 at the launch.
  u64 step = 0;
  /// For a beat that selects a finding: its index among the simulation's findings.
  std::optional<std::size_t> finding_index;
};

/// Resolves the beats of a scenario. Runs each variant on demand and caches the result.
class BeatResolver {
 public:
  /// The longest supported run. It is single-stepped to inspect every event.
  static constexpr u64 kMaxSteps = 1'000'000;

  /// `scenario` must outlive this object.
  explicit BeatResolver(const Scenario& scenario) : scenario_(scenario) {}

  /// Throws an InputError that names the beat's line if no step matches its selector, or if a
  /// placeholder or its array is undefined at that step.
  ResolvedBeat resolve(const Beat& beat);
  const FinishedRun& get_finished_run(std::size_t variant_index);

 private:
  const Scenario& scenario_;
  std::map<std::size_t, FinishedRun> runs_;
};

/// Returns an error message for each beat of `variant` that cannot be resolved.
std::vector<std::string> check_beats(const Scenario& scenario, const Variant& variant);

}  // namespace lanewise::sim
