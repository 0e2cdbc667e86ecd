// The window is a separate executable, so that headless runs load no graphics library. It parses
// the options of these commands.

#include "support/installation.hpp"
#include "ui/cli/commands/command.hpp"
#include "ui/cli/commands/exec_program.hpp"

namespace lanewise::ui {
namespace {

template <const Command& WindowCommand>
ExitStatus exec_window(CommandLineParser& /*parser*/, std::span<char*> arguments) {
  std::vector<std::string> command = {get_installed_path("bin/lanewise-window"),
                                      std::string(WindowCommand.name)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  exec_program(std::move(command));
}

}  // namespace

const Command kViewCommand{"view", "Open the window (the default); with no file, the gallery",
                           exec_window<kViewCommand>};
const Command kPresentCommand{"present", "Show a lesson, or a directory of them, as slides",
                              exec_window<kPresentCommand>};
const Command kRenderCommand{"render", "Render the window or a lesson to a file, with no display",
                             exec_window<kRenderCommand>};

}  // namespace lanewise::ui
