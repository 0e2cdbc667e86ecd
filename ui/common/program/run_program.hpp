#pragma once

#include "ui/common/output/command_output.hpp"

namespace lanewise::ui {

/// Whether `options.file` runs as a whole program: an executable, or CUDA C++ that defines `main`
/// when no launch options are given.
bool is_whole_program(const RunOptions& options);

/// Runs the program on the runtime shim. It inherits standard input and output. Findings are
/// printed to standard error as they arrive, and added to `output.report`. Throws InputError.
ExitStatus run_program(const RunOptions& options, CommandOutput& output);

}  // namespace lanewise::ui
