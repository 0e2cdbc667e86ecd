#include "ui/cli/commands/exec_program.hpp"

#include <cerrno>
#include <system_error>

#include <fmt/format.h>
#include <unistd.h>

#include "support/input_error.hpp"

namespace lanewise::ui {

void exec_program(std::vector<std::string> command) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& argument : command) argv.push_back(argument.data());
  argv.push_back(nullptr);
  execv(argv[0], argv.data());
  throw InputError(
      fmt::format("cannot start {}: {}", command[0], std::generic_category().message(errno)));
}

}  // namespace lanewise::ui
