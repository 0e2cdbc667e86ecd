#pragma once

#include "ui/visualization/model/session.hpp"

namespace lanewise::ui {

/// Starts the background tasks that rerun the displayed launch: schedule exploration, fix search,
/// verification on a real GPU, and saving the run.
class AnalysisController {
 public:
  explicit AnalysisController(Session& session) : session_(session) {}

  /// Searches schedules, and switches the session to the first witness of a new finding.
  void start_exploration();
  /// Whether a source edit might remove `finding`.
  bool can_fix(const sim::Finding& finding) const;
  /// Searches for an edit that removes the data races, and applies it in the editor without saving.
  void start_fix_search();
  bool can_verify() const { return session_.get_settings().run_on_gpu != nullptr; }
  void start_gpu_verification();
  /// The result of comparing the run with this machine's GPU; nullopt until it has been verified.
  const std::optional<StatusMessage>& get_verification_status() const {
    return verification_status_;
  }
  /// Writes the launch and its schedule as a scenario into the new directory `output_directory`.
  void save_run(const std::filesystem::path& output_directory);
  /// Returns the first path `<scenario>-run<N>` next to the scenario file that does not exist.
  std::filesystem::path find_unused_directory() const;

  void reset();
  void tick();

 private:
  void start_task(std::string label, BackgroundWork work);
  /// Returns a copy of the displayed launch that has the session's schedule.
  std::shared_ptr<const sim::PreparedLaunch> make_scheduled_launch() const;

  Session& session_;
  TaskSlot task_;
  std::optional<StatusMessage> verification_status_;
  /// Shown once the edited source runs.
  std::string pending_fix_message_;
};

}  // namespace lanewise::ui
