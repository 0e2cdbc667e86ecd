#pragma once

#include <exception>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ui/common/options/open_scenario.hpp"

namespace lanewise::ui {

struct FinishedVariantRun {
  sim::PreparedLaunch prepared;
  sim::Simulation simulation;
};
/// Keyed by variant name.
using FinishedVariantRuns = std::map<std::string, FinishedVariantRun>;

/// A scenario file that has been loaded and run.
struct ScenarioRunResult {
  /// The InputError, if the file could not be loaded.
  std::exception_ptr load_error;
  sim::Scenario scenario;
  /// The runs before the first variant that throws. The caller gets that error by running the
  /// variant again.
  FinishedVariantRuns finished_runs;
};

/// Runs the variants of `files` on all threads, and calls `callback` serially for each file, in
/// order.
void run_scenarios_in_parallel(const std::vector<std::filesystem::path>& files,
                               const CommonOptions& options,
                               const std::function<void(ScenarioRunResult)>& callback);

}  // namespace lanewise::ui
