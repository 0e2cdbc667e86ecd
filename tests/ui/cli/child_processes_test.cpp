#include <csignal>
#include <fstream>
#include <thread>

#include <doctest/doctest.h>

#include "tests/ui/cli/run_command.hpp"

namespace lanewise::ui {
namespace {

/// Returns the command line of each process whose working directory is inside `directory`.
std::vector<std::string> list_processes_in(const ScenarioDirectory& directory) {
  std::vector<std::string> commands;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::error_code ignored;
    const std::string working_directory = read_symlink(entry.path() / "cwd", ignored);
    if (working_directory.starts_with(canonical(directory.get_path()).string()))
      std::getline(std::ifstream(entry.path() / "cmdline"), commands.emplace_back(), '\n');
  }
  return commands;
}

template <class Predicate>
bool wait_until(const Predicate& is_done, std::chrono::seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!is_done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

/// Sends SIGKILL to lanewise once a descendant's command line contains `command_part`.
void check_kill_ends_descendants(const ScenarioDirectory& directory, CommandLine arguments,
                                 std::string_view command_part) {
  const std::string directory_path = directory.get_path();
  arguments.insert(arguments.begin(), {"env", "TMPDIR=" + directory_path, LANEWISE_PROGRAM});
  reproc::options options;
  options.working_directory = directory_path.c_str();
  options.stop.first = {reproc::stop::kill, reproc::infinite};
  reproc::process process;
  REQUIRE_FALSE(process.start(arguments, options));
  const auto has_started = [&] {
    return std::ranges::any_of(list_processes_in(directory), [&](const std::string& command) {
      return command.contains(command_part);
    });
  };
  REQUIRE(wait_until(has_started, std::chrono::seconds(120)));
  REQUIRE_FALSE(process.kill());
  CHECK(wait_until([&] { return list_processes_in(directory).empty(); }, std::chrono::seconds(5)));
}

TEST_CASE("SIGKILL also ends nvcc and its children") {
  const ScenarioDirectory directory;
  // The preprocessor blocks while it opens a pipe that has no writer.
  REQUIRE(run_command(directory, {"mkfifo", "blocked.h"}).exit_status == 0);
  directory.write_file("k.cu", "#include \"blocked.h\"\nint main() {}");
  check_kill_ends_descendants(directory, {"run", "k.cu"}, "cc1plus");
  check_kill_ends_descendants(directory, {"nvcc", "-c", "k.cu"}, "cc1plus");
}

TEST_CASE("SIGKILL also ends the program and its children") {
  const ScenarioDirectory directory;
  directory.write_file("k.cu", R"(#include <unistd.h>
    int main() {
      if (fork() == 0 && setsid() > 0) execlp("sleep", "sleep", "60", nullptr);
      sleep(60);
      return cudaDeviceSynchronize();
    })");
  check_kill_ends_descendants(directory, {"run", "k.cu"}, "sleep");
}

}  // namespace
}  // namespace lanewise::ui
