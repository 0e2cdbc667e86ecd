#include "ui/cli/commands/headless_command.hpp"

#include <tbb/global_control.h>

#include "support/string_utils.hpp"

namespace lanewise::ui {

void add_headless_options(CommandLineParser& parser, RunOptions& options) {
  parser.add_option(
      {.names = "FILE",
       .help =
           "A scenario (.toml), a directory of them, a .cu, a .ptx, a recording or an executable",
       .is_required = true},
      options.file);
  parser.add_option({"--json", "PATH", "Write a JSON report; - is standard output"},
                    options.json_path);
  parser.add_option({"--sarif", "PATH", "Write a SARIF report; - is standard output"},
                    options.sarif_path);
  parser.add_option({.names = "--suppress",
                     .value_name = "FILE",
                     .help = "Suppress the findings that this file lists",
                     .is_repeatable = true},
                    [&](const std::string& file) { options.suppressions.add_file(file); });
  parser.add_option(
      {"--advice", "WHEN",
       "Test fixes, barriers, layouts and the reverse order: auto (if it is fast), all or none"},
      [&](const std::string& name) {
        options.advice_mode =
            static_cast<sim::AdviceMode>(parse_choice_index("mode", name, sim::kAdviceModeNames));
      });
  parser.add_option({"--save-scenario", "DIRECTORY", "Save the launch as a scenario"},
                    options.save_scenario_directory);
  add_common_options(parser, options.common);
}

ExitStatus execute_headless_command(CommandLineParser& parser, std::span<char*> arguments,
                                    RunOptions& options, const std::function<ExitStatus()>& body) {
  auto program_arguments = parser.parse(arguments);
  if (!program_arguments) return ExitStatus::Clean;
  options.program_arguments = std::move(*program_arguments);
  if (options.json_path == "-" && options.sarif_path == "-")
    throw InputError("--json and --sarif cannot both write to standard output");

  std::optional<tbb::global_control> thread_limit;
  if (options.common.jobs)
    thread_limit.emplace(tbb::global_control::max_allowed_parallelism, *options.common.jobs);
  return body();
}

}  // namespace lanewise::ui
