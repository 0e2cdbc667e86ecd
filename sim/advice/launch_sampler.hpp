#pragma once

#include <optional>
#include <set>

#include "sim/advice/advice_request.hpp"
#include "sim/recording/launch_recorder.hpp"

namespace lanewise::sim {

/// Records a sample of a running program's launches, so that advice can be computed for them after
/// the program exits.
class LaunchSampler {
 public:
  LaunchSampler(std::filesystem::path recording_path, AdviceMode mode)
      : recording_path_(std::move(recording_path)), mode_(mode) {}

  /// Call before each launch.
  void on_launch_start(const Launch& launch);
  /// Call after each launch. The launch has been recorded if the result requests any advice.
  AdviceRequest on_launch_end(const Simulation& finished_run, const LoadedModule& loaded,
                              const Schedule& schedule);

 private:
  std::filesystem::path recording_path_;
  AdviceMode mode_;
  std::optional<LaunchRecorder> recorder_;
  std::optional<Launch> initial_launch_;
  /// Only the first launch of each kernel, grid size and block size is considered.
  std::set<std::tuple<const Program*, u64, u64>> visited_launches_;
  /// The kernel of each recorded launch, and whether a fix and a reversed run were requested.
  std::set<std::tuple<const Program*, bool, bool>> recorded_launches_;
};

}  // namespace lanewise::sim
