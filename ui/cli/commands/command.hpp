#pragma once

#include <span>
#include <string_view>

#include "ui/common/options/command_line_parser.hpp"
#include "ui/report/exit_status.hpp"

namespace lanewise::ui {

/// A subcommand of `lanewise`. To add one, define it in a source file of this directory and list it
/// in commands.def.
struct Command {
  std::string_view name;
  std::string_view summary;
  /// Adds the command's options to `parser`, parses `arguments`, which follow `name` on the command
  /// line, and runs the command. Throws InputError.
  ExitStatus (*execute)(CommandLineParser& parser, std::span<char*> arguments);
};

#define LANEWISE_COMMAND(command) extern const Command command;
#include "ui/cli/commands/commands.def"
#undef LANEWISE_COMMAND

}  // namespace lanewise::ui
