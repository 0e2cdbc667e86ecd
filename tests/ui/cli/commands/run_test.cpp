#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "tests/ui/cli/run_command.hpp"

namespace lanewise::ui {
namespace {

using Json = nlohmann::json;

CommandResult run_scale_kernel(const ScenarioDirectory& directory,
                               const CommandLine& extra_arguments, const char* out = "[4]") {
  CommandLine arguments = {"run",   "--arg", "[4]:i", "scale.cu", "--block", "4",
                           "--arg", "-1.5",  "--arg", "4",        "--arg",   out};
  arguments.insert(arguments.end(), extra_arguments.begin(), extra_arguments.end());
  return run_lanewise(directory, arguments);
}

TEST_CASE("a clean kernel exits with 0 and prints the requested buffer") {
  const CommandResult result = run_scale_kernel({}, {"--print", "out", "--jobs", "2"});
  CHECK(result.exit_status == 0);
  CHECK(result.stdout_text == "out[0] = -0 -1.5 -3 -4.5\n");
  CHECK(result.stderr_contains("scale<<<1, 4>>>: no findings"));
}

TEST_CASE(
    "a fault exits with 1, with its source line in the text report and its location in the JSON") {
  const ScenarioDirectory directory;
  const CommandResult result =
      run_scale_kernel(directory, {"--json", "new directory/report.json"}, "[3]");
  CHECK(result.exit_status == 1);
  CHECK(result.stderr_contains("scale.cu:3: error: "));
  CHECK(result.stderr_contains("3 |   if (threadIdx.x < count) out[threadIdx.x]"));
  CHECK(result.stderr_contains("out[3]"));
  CHECK_FALSE(result.stderr_contains("\x1b"));

  const Json json = Json::parse(read_text(directory.get_path() / "new directory/report.json"));
  CHECK(json["version"] == 1);
  CHECK(json["findings"][0]["kind"] == "out-of-bounds");
  CHECK(json["findings"][0]["severity"] == "error");
  CHECK(json["findings"][0]["locations"][0]["line"] == 3);
  CHECK(json["launches"][0]["kernel"] == "scale");
  CHECK(json["scenarios"].empty());
}

TEST_CASE("a note exits with 0, and the bank layout changes the wavefront count") {
  const ScenarioDirectory directory;
  directory.write_file(
      "stride.cu",
      "__global__ void k() { __shared__ volatile int s[64]; s[threadIdx.x * 2] = 1; }");
  const auto count_wavefronts = [&](const char* banks, const char* width) {
    const CommandResult result = run_lanewise(
        directory, {"run", "stride.cu", "--banks", banks, "--bank-width", width, "--json", "-"});
    CHECK(result.exit_status == 0);
    return Json::parse(result.stdout_text)["launches"][0]["shared_wavefronts"].get<int>();
  };
  CHECK(count_wavefronts("32", "4") == 2);
  CHECK(count_wavefronts("32", "8") == 1);
  CHECK(count_wavefronts("64", "4") == 1);
}

TEST_CASE("PTX takes typed arguments in order, and an unsupported instruction exits with 2") {
  const ScenarioDirectory directory;
  const std::string ptx_prefix = R"(.version 8.0
.target sm_90
.address_size 64
.visible .entry put(.param .u64 put_param_0, .param .u32 put_param_1) {
  .reg .b64 %a; .reg .b32 %v;
  ld.param.u64 %a, [put_param_0];
  ld.param.u32 %v, [put_param_1];
  st.global.u32 [%a], %v;
)";
  const CommandLine arguments = {"run",          "put.PTX",  "--block=1",
                                 "--arg=int[1]", "--arg=-7", "--print=all"};
  directory.write_file("put.PTX", ptx_prefix + "}");
  CHECK(run_lanewise(directory, arguments).stdout_text == "param_0[0] = -7\n");
  CHECK(run_lanewise(directory, {"run", "put.PTX", "--arg=[1]", "--arg=7"})
            .stderr_contains("does not declare the element type"));

  // ptxas rejects the first instruction, and the simulator the second.
  for (const char* instruction : {"frobnicate.b32 %v, %v;\n}", "pmevent 1;\n}"}) {
    directory.write_file("put.PTX", ptx_prefix + instruction);
    const CommandResult result = run_lanewise(directory, arguments);
    CHECK(result.exit_status == 2);
    CHECK(result.stderr_contains("put.PTX:9: error: "));
  }
}

TEST_CASE("invalid input exits with 2, and reaching the step limit exits with 1") {
  const ScenarioDirectory directory;
  for (const CommandLine& invalid_options : std::vector<CommandLine>{{"--grid", "0"},
                                                                     {"--grid", "1,1,1,1"},
                                                                     {"--grid", "4294967297"},
                                                                     {"--seed", "-1"},
                                                                     {"--seed", ""},
                                                                     {"--schedule", "fast"},
                                                                     {"--check", "races"},
                                                                     {"--banks", "3"},
                                                                     {"--print", "x"},
                                                                     {"--wrong"},
                                                                     {"--kernel", "other"},
                                                                     {"--shared", "9999999"}}) {
    CAPTURE(invalid_options.front());
    CHECK(run_scale_kernel(directory, invalid_options).exit_status == 2);
  }
  CHECK(run_lanewise(directory, {"run", "absent.cu"}).exit_status == 2);
  CHECK(run_lanewise(directory, {"run", "."}).stderr_contains("there is no scenario"));
  CHECK(run_lanewise(directory, {"rnu"}).stderr_contains("no such command or file"));
  CHECK(run_scale_kernel(directory, {"--max-steps", "2"}).exit_status == 1);
}

TEST_CASE("a scenario exits with 0 if it meets its expectations") {
  const ScenarioDirectory directory;
  directory.write_scale_scenario(R"([[variant]]
name = "overrun"
args.out = { count = 3 }
findings = ["out-of-bounds"]
[[variant]]
name = "mistaken"
expect.out = 1
)");
  CHECK(run_lanewise(directory, {"run", "scale.toml", "--variant", "overrun"}).exit_status == 0);
  CHECK(run_lanewise(directory, {"run", ".", "--variant", "overrun", "--require-records"})
            .exit_status == 1);

  const CommandResult result = run_lanewise(directory, {"run", ".", "--json", "-"});
  CHECK(result.exit_status == 1);
  CHECK(result.stderr_contains("1 of 2 variants passed"));
  const Json scenarios = Json::parse(result.stdout_text)["scenarios"];
  CHECK(scenarios[0]["name"] == "scale");
  CHECK(scenarios[0]["passed"] == true);
  CHECK(scenarios[0]["hardware"] == "missing");
  CHECK(scenarios[1]["variant"] == "mistaken");
  CHECK(scenarios[1]["passed"] == false);

  directory.write_file("broken.toml", "format = ");
  const CommandResult mixed = run_lanewise(directory, {"run", "."});
  CHECK(mixed.exit_status == 2);
  CHECK(mixed.stderr_contains("1 of 2 variants passed, 1 file rejected"));
}

TEST_CASE("running a directory continues after a scenario that fails to load or to run") {
  const ScenarioDirectory directory;
  directory.write_file("a.toml", "gird = 2\n");
  directory.write_file("b.toml", "format = 1\nsource = \"absent.cu\"\n");
  directory.write_scale_scenario("");
  const CommandResult result = run_lanewise(directory, {"run", "."});
  CHECK(result.exit_status == 2);
  CHECK(result.stderr_contains("a.toml"));
  CHECK(result.stderr_contains("absent.cu"));
  CHECK(result.stderr_contains("1 of 1 variant passed, 2 files rejected"));
}

TEST_CASE("verify without a GPU reports an error and writes no hardware record") {
  const ScenarioDirectory directory;
  directory.write_scale_scenario();
  const CommandResult result = run_lanewise(directory, {"verify", "scale.toml", "--update"});
  CHECK(result.exit_status == 2);
  CHECK(result.stderr_contains("verify requires an NVIDIA GPU"));
  CHECK_FALSE(std::filesystem::exists(directory.get_path() / "scale.hardware.json"));
}

}  // namespace
}  // namespace lanewise::ui
