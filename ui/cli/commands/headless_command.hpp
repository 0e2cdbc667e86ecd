#pragma once

#include <functional>
#include <span>

#include "ui/common/options/run_options.hpp"

/// What `run`, `verify` and `explore` share.
namespace lanewise::ui {

/// Adds FILE, the report options and the common options.
void add_headless_options(CommandLineParser& parser, RunOptions& options);

/// Parses `arguments` into `options`, then calls `body` under the thread limit of `--jobs`.
ExitStatus execute_headless_command(CommandLineParser& parser, std::span<char*> arguments,
                                    RunOptions& options, const std::function<ExitStatus()>& body);

}  // namespace lanewise::ui
