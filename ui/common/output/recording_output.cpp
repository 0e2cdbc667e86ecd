#include "ui/common/output/recording_output.hpp"

#include <utility>

#include <fmt/format.h>

#include "support/input_error.hpp"

namespace lanewise::ui {
namespace {

namespace fs = std::filesystem;

std::string validate_target_path(const std::string& input_path, std::string target_path) {
  if (std::error_code ignored; fs::equivalent(input_path, target_path, ignored)) {
    throw InputError(fmt::format("{}: the recording would overwrite the input file", target_path));
  }
  return target_path;
}

}  // namespace

RecordingOutput::RecordingOutput(std::string input_path, std::string target_path)
    : input_path_(std::move(input_path)),
      target_path_(validate_target_path(input_path_, std::move(target_path))),
      temporary_recording_(target_path_),
      recorder_(temporary_recording_.get_path()) {}

void RecordingOutput::add_launch(const sim::PreparedLaunch& prepared) {
  recorder_.record_launch(prepared.launch, prepared.loaded_module, prepared.schedule);
}

void RecordingOutput::publish() const {
  if (temporary_recording_.commit() == 0) {
    throw InputError(
        fmt::format("{}: no kernel was launched, so there is no recording", input_path_));
  }
}

}  // namespace lanewise::ui
