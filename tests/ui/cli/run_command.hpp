#pragma once

#include <map>

#include <reproc++/run.hpp>

#include "tests/helpers/scenario_directory.hpp"

namespace lanewise::ui {

using test::ScenarioDirectory;
using CommandLine = std::vector<std::string>;

struct CommandResult {
  int exit_status = -1;
  std::string stdout_text;
  std::string stderr_text;

  bool stderr_contains(std::string_view text) const { return stderr_text.contains(text); }
};

/// Runs a command in `directory`, with all GPUs hidden.
inline CommandResult run_command(const ScenarioDirectory& directory, const CommandLine& arguments) {
  const std::string directory_path = directory.get_path().string();
  reproc::options options;
  options.working_directory = directory_path.c_str();
  options.redirect.err.type = reproc::redirect::pipe;
  options.env.extra = std::map<std::string, std::string>{{"CUDA_VISIBLE_DEVICES", ""}};
  CommandResult result;
  result.exit_status = reproc::run(arguments, options, reproc::sink::string(result.stdout_text),
                                   reproc::sink::string(result.stderr_text))
                           .first;
  return result;
}

inline CommandResult run_lanewise(const ScenarioDirectory& directory, CommandLine arguments) {
  arguments.insert(arguments.begin(), LANEWISE_PROGRAM);
  return run_command(directory, arguments);
}

}  // namespace lanewise::ui
