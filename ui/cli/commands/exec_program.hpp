#pragma once

#include <string>
#include <vector>

namespace lanewise::ui {

/// Replaces this process with `command`, which starts with a path. Throws InputError.
[[noreturn]] void exec_program(std::vector<std::string> command);

}  // namespace lanewise::ui
