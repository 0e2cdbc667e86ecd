#include <doctest/doctest.h>

#include "tests/ui/cli/run_command.hpp"

namespace lanewise::ui {
namespace {

TEST_CASE("a misspelled name gets a suggestion, and an unrelated name gets none") {
  const ScenarioDirectory directory;
  directory.write_scale_scenario("gird = 2");
  CHECK(run_lanewise(directory, {"run", "scale.toml"}).stderr_contains("did you mean \"grid\""));
  CHECK(run_lanewise(directory, {"run", "scale.cu", "--kernel", "Scal"})
            .stderr_contains("did you mean \"scale\""));
  CHECK(run_lanewise(directory, {"run", "scale.cu", "--arg", "factr=1"})
            .stderr_contains("did you mean \"factor\""));
  CHECK(run_lanewise(directory, {"explain", "shared_race"})
            .stderr_contains("did you mean \"shared-race\""));
  CHECK(
      run_lanewise(directory, {"exlpore", "scale.cu"}).stderr_contains("did you mean \"explore\""));
  CHECK(run_lanewise(directory, {"run", "scale.cu", "--kernal=scale"}).stderr_text ==
        "error: unknown option --kernal (did you mean \"--kernel\"?); see lanewise run --help\n");
  CHECK(run_lanewise(directory, {"run", "scale.cu", "1024"})
            .stderr_contains("arguments for a program go after --"));
  CHECK_FALSE(run_lanewise(directory, {"run", "scale.cu", "--kernel", "transpose"})
                  .stderr_contains("did you mean"));
}

TEST_CASE("a usage error names the option, its value and the command's help") {
  const ScenarioDirectory directory;
  const auto get_error = [&](const CommandLine& arguments) {
    const CommandResult result = run_lanewise(directory, arguments);
    CHECK(result.exit_status == 2);
    return result.stderr_text;
  };
  CHECK(get_error({"verify", "scale.cu", "--timeout", "0"}) ==
        "error: --timeout: expected an integer from 1 to 86400, got \"0\"; see lanewise verify "
        "--help\n");
  CHECK(get_error({"run", "scale.cu", "--bank-width=5"})
            .contains("--bank-width: expected one of 4, 8, got \"5\""));
  CHECK(get_error({"new", "scale.cu", "--shared", "-1"}).contains("--shared: expected an integer"));
  CHECK(get_error({"run", "scale.cu", "--grid", "1", "--grid", "2"}).contains("--grid"));
  CHECK(get_error({"explore"}).contains("FILE is required"));
}

TEST_CASE("the help lists the commands, and each command's own options") {
  const ScenarioDirectory directory;
  const auto get_output = [&](const CommandLine& arguments) {
    const CommandResult result = run_lanewise(directory, arguments);
    CHECK(result.exit_status == 0);
    return result.stdout_text;
  };
  const std::string help = get_output({"--help"});
  for (const std::string command : {"view", "new", "run", "explore", "verify", "doctor", "nvcc"})
    CHECK(help.contains("\n  " + command + " "));
  CHECK(get_output({"explore", "--help"}).contains("--sweep NAME=VALUES"));
  CHECK(get_output({"-h", "verify"}).contains("--timeout SECONDS"));
  CHECK_FALSE(get_output({"run", "--help"}).contains("--timeout"));
  CHECK(get_output({"--version"}).starts_with("lanewise "));
}

}  // namespace
}  // namespace lanewise::ui
