#include <array>
#include <filesystem>
#include <span>

#include <fmt/format.h>

#include "support/input_error.hpp"
#include "support/spelling_suggestion.hpp"
#include "ui/cli/commands/command.hpp"
#include "ui/common/output/main_wrapper.hpp"

namespace lanewise::ui {
namespace {

constexpr std::array kCommands = {
#define LANEWISE_COMMAND(command) &(command),
#include "ui/cli/commands/commands.def"
#undef LANEWISE_COMMAND
};

constexpr std::string_view kHelpFooter = R"(Examples:
  lanewise scenarios/forum/unrolled_reduction.toml
  lanewise run scenarios/forum
  lanewise run program.cu -- its own arguments
  lanewise explore program.cu
  lanewise run scale.cu --grid 4 --block 64 --arg 'float[256]:i' --arg 2.5 --print all

Exit status: 0 when clean or as declared; 1 for an error, a warning or a failed expectation;
2 for invalid or unsupported input.)";

const Command* find_command(std::string_view name) {
  for (const Command* command : kCommands) {
    if (command->name == name) return command;
  }
  return nullptr;
}

ExitStatus execute_command(const Command& command, std::span<char*> arguments) {
  CommandLineParser parser(fmt::format("lanewise {}", command.name), command.summary);
  parser.set_help_footer(kHelpFooter);
  return command.execute(parser, arguments);
}

ExitStatus print_help_or_version(std::span<char*> arguments) {
  CommandLineParser parser("lanewise",
                           "Lanewise shows what a CUDA kernel does, lane by lane, with no GPU.");
  parser.set_version("lanewise " LANEWISE_VERSION);
  parser.set_help_footer(kHelpFooter);
  for (const Command* command : kCommands) parser.list_subcommand(command->name, command->summary);
  parser.parse(arguments);
  return ExitStatus::Clean;
}

ExitStatus dispatch_command(std::span<char*> arguments) {
  if (arguments.empty()) return execute_command(kViewCommand, arguments);
  const std::string_view first = arguments[0];
  if (const Command* command = find_command(first))
    return execute_command(*command, arguments.subspan(1));

  const bool is_help = first == "-h" || first == "--help";
  if (const Command* command =
          is_help && arguments.size() > 1 ? find_command(arguments[1]) : nullptr)
    return execute_command(*command, arguments.first(1));
  if (is_help || first == "--version") return print_help_or_version(arguments);
  if (std::error_code ignored; first.starts_with('-') || std::filesystem::exists(first, ignored))
    return execute_command(kViewCommand, arguments);

  std::vector<std::string_view> names;
  names.reserve(kCommands.size());
  for (const Command* command : kCommands) names.push_back(command->name);
  throw InputError(fmt::format("{}: no such command or file{}; see lanewise --help", first,
                               suggest_spelling(first, names)));
}

}  // namespace
}  // namespace lanewise::ui

int main(int argc, char** argv) {
  return lanewise::ui::run_as_main(
      [&] { return lanewise::ui::dispatch_command({argv + 1, argv + argc}); });
}
