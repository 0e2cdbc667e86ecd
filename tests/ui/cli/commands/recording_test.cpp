#include <doctest/doctest.h>

#include "tests/ui/cli/run_command.hpp"

namespace lanewise::ui {
namespace {

using doctest::Contains;

constexpr const char* kProgram = LANEWISE_SOURCE_DIR "/tests/sim/recording/data/launches.cu";
constexpr const char* kRecording = LANEWISE_SOURCE_DIR "/tests/sim/recording/data/format1.lwr";

TEST_CASE("a program's recording replays its launches and none of its host code") {
  const ScenarioDirectory directory;
  const CommandResult recorded =
      run_lanewise(directory, {"run", kProgram, "--record", "new/all", "--", "1"});
  CHECK(recorded.exit_status == 1);
  CHECK(recorded.stdout_text == "call 1\ncall 2\nhost code ran\n");

  const CommandResult all_launches = run_lanewise(directory, {"run", "new/all"});
  CHECK(all_launches.exit_status == 1);
  CHECK(all_launches.stdout_text == "call 1\ncall 2\n");
  CHECK(all_launches.stderr_contains("cell[63 - threadIdx.x]"));

  const CommandResult first_launch =
      run_lanewise(directory, {"run", "new/all", "--launch", "1", "--print", "out"});
  CHECK(first_launch.exit_status == 0);
  CHECK(first_launch.stdout_text == "out[0] = 2 8 18 32\n");
  // The host wrote to managed memory between two launches.
  CHECK(
      run_lanewise(directory, {"run", "new/all", "--launch", "5", "--print", "out"}).stdout_text ==
      "out[0] = 7 101 100 101\n");
}

TEST_CASE("one launch of a program can be recorded alone and saved as a scenario") {
  const ScenarioDirectory directory;
  const CommandResult saved = run_lanewise(directory, {"run", kProgram, "--launch", "7", "--record",
                                                       "7.lwr", "--save-scenario", "race"});
  CHECK(saved.stderr_contains("saved race/racy.toml"));
  CHECK(run_lanewise(directory, {"run", "race"}).exit_status == 0);
  CHECK(run_lanewise(directory, {"run", "7.lwr", "--list"}).stdout_text ==
        "launch 1: racy<<<1, 64>>>\n");
}

TEST_CASE(
    "an option that is invalid for a recording is rejected, listing the launches where relevant") {
  const ScenarioDirectory directory;
  const auto get_error_message = [&](const CommandLine& arguments) {
    const CommandResult result = run_lanewise(directory, arguments);
    CHECK(result.exit_status == 2);
    return result.stderr_text;
  };
  CHECK(get_error_message({"run", kRecording, "--launch", "8"}) ==
        Contains("launch 6: walk<<<1, 1>>>"));
  CHECK(get_error_message({"run", kRecording, "--save-scenario", "x"}) ==
        Contains("launch 7: racy"));
  CHECK(get_error_message({"run", kRecording, "--arg", "1"}) == Contains("a recording fixes"));
  CHECK(get_error_message({"verify", kRecording, "--launch", "6"}) ==
        Contains("node holds a pointer"));
  CHECK(get_error_message({"run", directory.write_scale_scenario(), "--launch", "1"}) ==
        Contains("only a recording"));
  CHECK(get_error_message({"run", "scale.toml", "--record", "./scale.toml"}) ==
        Contains("overwrite the input"));
  CHECK(get_error_message({"run", "scale.toml", "--record", "."}) == Contains("regular file"));
}

}  // namespace
}  // namespace lanewise::ui
