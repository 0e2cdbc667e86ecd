#pragma once

#include <filesystem>
#include <string>

#include "sim/recording/launch_recorder.hpp"
#include "sim/scenario/launch_setup.hpp"

namespace lanewise::ui {

/// A recording of the launches of `input_path`. It is written to a temporary file until `publish`.
class RecordingOutput {
 public:
  /// Throws InputError, before any launch runs, if `target_path` cannot be written.
  RecordingOutput(std::string input_path, std::string target_path);

  const std::string& get_target_path() const { return target_path_; }

  const std::filesystem::path& get_temporary_path() const {
    return temporary_recording_.get_path();
  }
  void add_launch(const sim::PreparedLaunch& prepared);
  /// Moves the recording to the target path. Throws InputError if it has no launch.
  void publish() const;

 private:
  std::string input_path_;
  std::string target_path_;
  sim::TemporaryRecording temporary_recording_;
  sim::LaunchRecorder recorder_;
};

}  // namespace lanewise::ui
