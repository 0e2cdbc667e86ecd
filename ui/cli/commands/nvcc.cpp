#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "ptx/cuda/child_process.hpp"
#include "ptx/cuda/toolkit.hpp"
#include "support/input_error.hpp"
#include "ui/cli/commands/command.hpp"
#include "ui/common/program/runtime_shim.hpp"

namespace lanewise::ui {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void run_and_exit(const std::vector<std::string>& command) {
  reproc::options options;
  options.redirect.parent = true;
  reproc::process process;
  int status = 0;
  std::error_code error = ptx::start_supervised(process, command, std::move(options));
  if (!error) std::tie(status, error) = process.wait(reproc::infinite);
  if (error) throw InputError(fmt::format("cannot run {}: {}", command[0], error.message()));
  std::_Exit(status);
}

ExitStatus execute_nvcc_command(CommandLineParser& /*parser*/, std::span<char*> arguments) {
  const auto has_argument = [&](std::initializer_list<std::string_view> flags) {
    return std::ranges::any_of(arguments, [&](std::string_view argument) {
      return std::ranges::contains(flags, argument.substr(0, argument.find('=')));
    });
  };
  const ptx::Toolkit toolkit = ptx::find_toolkit();
  toolkit.require_nvcc("lanewise nvcc");
  const std::string shim_directory = find_runtime_shim().parent_path();

  std::vector<std::string> command = {toolkit.nvcc, "-L" + shim_directory};
  const char* prepend_flags = std::getenv("NVCC_PREPEND_FLAGS");
  const auto is_flag_set = [&](std::string_view flag) {
    return has_argument({flag}) ||
           (prepend_flags != nullptr && std::string_view(prepend_flags).contains(flag));
  };
  const bool has_host_compiler = is_flag_set("-ccbin") || is_flag_set("--compiler-bindir");
  if (!has_host_compiler && !toolkit.host_compiler.empty()) {
    command.push_back("-ccbin=" + toolkit.host_compiler.string());
  }
  if (!has_argument({"-G", "--device-debug"})) command.emplace_back("-lineinfo");
  if (!has_argument({"-g", "--debug"})) command.emplace_back(kHostLineInfoFlag);
  command.insert(command.end(), arguments.begin(), arguments.end());
  // Machine code for the device is simulated from the PTX that it was compiled from.
  for (const std::string_view argument : arguments) {
    const std::size_t start = argument.find("arch=compute_");
    if (start == std::string_view::npos || !argument.contains("sm_90")) continue;
    const std::string_view option = argument.substr(start, argument.find(',', start) - start);
    command.push_back(
        fmt::format("-gencode={},code={}", option, option.substr(option.find('=') + 1)));
  }
  // Last, so that it overrides a -cudart among the arguments.
  command.emplace_back("-cudart=shared");
  if (!has_argument({"-c", "--compile"})) {
    // Quoted, because nvcc passes these arguments to a shell unescaped.
    const auto add_linker_argument = [&](const std::string& argument) {
      command.push_back(fmt::format("-Xlinker=\"{}\"", argument));
    };
    command.emplace_back(kSystemLibrariesFlag);
    add_linker_argument("-rpath=" + shim_directory);
    for (const fs::path& library : find_cpp_runtime_libraries()) {
      add_linker_argument(library);
      // The runtime shim's other dependencies are in the same directory, which a linker with a
      // sysroot does not search by default.
      for (const char* option : {"-rpath=", "-rpath-link="})
        add_linker_argument(option + library.parent_path().string());
    }
  }

  run_and_exit(command);
}

}  // namespace

const Command kNvccCommand{"nvcc", "Run nvcc, linking the simulator's CUDA runtime shim",
                           execute_nvcc_command};

}  // namespace lanewise::ui
