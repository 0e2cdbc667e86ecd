#include <fmt/format.h>

#include "sim/lesson/lesson_generator.hpp"
#include "support/file_io.hpp"
#include "ui/cli/commands/command.hpp"
#include "ui/common/options/open_scenario.hpp"

namespace lanewise::ui {
namespace {

ExitStatus execute_new_command(CommandLineParser& parser, std::span<char*> arguments) {
  std::string name;
  CommonOptions launch_options;
  parser.add_option({.names = "NAME",
                     .help = "A name for the new files, or an existing .cu file",
                     .is_required = true},
                    name);
  parser.set_group("For a .cu file");
  add_kernel_option(parser, launch_options);
  add_launch_configuration_options(parser, launch_options);
  if (!parser.parse(arguments)) return ExitStatus::Clean;

  const std::filesystem::path file =
      get_lowercase_extension(name) == ".cu"
          ? sim::generate_lesson(open_scenario(name, launch_options).variants[0].setup)
          : sim::create_example_lesson(name);
  fmt::print(stderr, "wrote {}\ncheck it with lanewise run, and show it with lanewise present\n",
             file.string());
  return ExitStatus::Clean;
}

}  // namespace

const Command kNewCommand{"new", "Create a lesson from a template or a .cu file",
                          execute_new_command};

}  // namespace lanewise::ui
