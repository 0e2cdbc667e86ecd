#pragma once

#include <functional>

#include "ui/report/exit_status.hpp"

namespace lanewise::ui {

/// Wraps the body of a `main`: installs the signal handlers and the CUDA compiler, and converts an
/// exception into an error message and an exit status.
int run_as_main(const std::function<ExitStatus()>& body);

}  // namespace lanewise::ui
