#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "tests/ui/cli/run_command.hpp"

namespace lanewise::ui {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::string_view kActiveMaskKernel = R"(__global__ void count(int* out) {
  int active = __popc(__activemask());
  if (threadIdx.x == 0) *out = active;
}
)";

constexpr std::string_view kMirrorKernel = R"(__global__ void mirror(int* out) {
  __shared__ int s[64];
  s[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = s[63 - threadIdx.x];
}
)";

TEST_CASE("explore saves a witness that run replays with the same finding") {
  const ScenarioDirectory directory;
  directory.write_file("count.cu", kActiveMaskKernel);
  CHECK(run_lanewise(directory, {"run", "count.cu", "--arg", "[1]"}).exit_status == 0);

  const CommandResult explored =
      run_lanewise(directory, {"explore", "count.cu", "--arg", "[1]", "--json", "-"});
  CHECK(explored.exit_status == 1);
  CHECK(explored.stderr_contains("replay: lanewise run count.witness.lwr"));
  const json report = json::parse(explored.stdout_text);
  CHECK(report["findings"][0]["kind"] == "lockstep-reliance");
  CHECK(report["searches"][0]["witnesses"][0]["decisions"] == 1);

  const CommandResult replayed =
      run_lanewise(directory, {"run", "count.witness.lwr", "--json", "-"});
  CHECK(replayed.exit_status == 1);
  CHECK(json::parse(replayed.stdout_text)["findings"] == report["findings"]);

  run_lanewise(directory, {"explore", "count.cu", "--arg", "[1]", "--save-scenario", "saved"});
  CHECK(run_lanewise(directory, {"run", "saved/count.toml", "--print", "out"}).stdout_text ==
        "out[0] = 16\n");
}

TEST_CASE(
    "explore reports the schedule count, never claims correctness, and writes no witness if "
    "clean") {
  const ScenarioDirectory directory;
  directory.write_scale_scenario();
  const CommandResult result =
      run_lanewise(directory, {"explore", "scale.toml", "--seeds", "11..30"});
  CHECK(result.exit_status == 0);
  CHECK(result.stderr_contains("scale.toml: nothing found in 21 schedules\n"));
  CHECK_FALSE(fs::exists(directory.get_path() / "scale.witness.lwr"));
  for (const char* invalid_option :
       {"--seeds=0", "--seeds=9..3", "--seeds=x", "--sweep=count", "--sweep=count=5..1",
        "--sweep=size=1", "--sweep=count=0..4000000000"}) {
    INFO(invalid_option);
    CHECK(run_lanewise(directory, {"explore", "scale.toml", invalid_option}).exit_status == 2);
  }
}

TEST_CASE("a sweep finds the size at which a warp is partial, and reports it once") {
  const ScenarioDirectory directory;
  directory.write_file("sum.cu", R"(__global__ void sum(int* out, int n) {
    int v = threadIdx.x;
    if (v < n) out[v] = v + __shfl_xor_sync(0xffffffff, v, 1);
  })");
  const CommandLine search_arguments = {"explore", "sum.cu", "--arg",   "[64]", "--arg",  "n=64",
                                        "--block", "64",     "--seeds", "4",    "--json", "-"};
  CHECK(run_lanewise(directory, search_arguments).exit_status == 0);
  CommandLine sweep_arguments = search_arguments;
  sweep_arguments.insert(sweep_arguments.end(), {"--sweep", "n=32..40"});
  const CommandResult result = run_lanewise(directory, sweep_arguments);
  CHECK(result.exit_status == 1);
  CHECK(result.stderr_contains("== n=33\n"));
  CHECK(json::parse(result.stdout_text)["findings"].size() == 1);
}

TEST_CASE("the SARIF report has the finding, its two locations and the tested fix") {
  const ScenarioDirectory directory;
  directory.write_file("my mirror.cu", kMirrorKernel);
  const CommandResult result = run_lanewise(
      directory, {"run", "my mirror.cu", "--arg", "[64]", "--block", "64", "--sarif", "-"});
  CHECK(result.stderr_contains("Put __syncthreads() between the write and the read."));
  REQUIRE(result.stderr_contains("+   __syncthreads();"));
  const json run = json::parse(result.stdout_text)["runs"][0];
  CHECK(run["tool"]["driver"]["rules"][0]["id"] == "shared-race");
  const json& race = run["results"][0];
  CHECK(race["level"] == "error");
  CHECK(race["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "my%20mirror.cu");
  CHECK(race["relatedLocations"].size() == 1);
  const json& replacement = race["fixes"][0]["artifactChanges"][0]["replacements"][0];
  CHECK(replacement["deletedRegion"]["startLine"] == 4);
  CHECK(replacement["insertedContent"]["text"] == "  __syncthreads();\n");
}

TEST_CASE(
    "a suppression file hides matching findings, but never a fault that terminates the launch") {
  const ScenarioDirectory directory;
  directory.write_file("mirror.cu", kMirrorKernel);
  const auto run_with_suppressions = [&](std::string_view rules,
                                         const std::string& argument = "[64]") {
    directory.write_file("known.txt", rules);
    return run_lanewise(directory, {"run", "mirror.cu", "--arg", argument, "--block", "64",
                                    "--suppress", "known.txt"});
  };
  for (const char* rules :
       {"shared-race", "\xEF\xBB\xBF# old\r\n\r\n Global-Race , SHARED-RACE  mirror.cu:3 # why\r\n",
        "all *.cu", "shared-race kernel:mirror"}) {
    INFO(rules);
    CHECK(run_with_suppressions(rules).exit_status == 0);
  }
  for (const char* rules : {"global-race", "shared-race mirror.cu:2", "shared-race ror.cu",
                            "shared-race kernel:other"}) {
    INFO(rules);
    CHECK(run_with_suppressions(rules).exit_status == 1);
  }
  CHECK(run_with_suppressions("all", "0").exit_status == 1);
  const CommandResult rejected = run_with_suppressions("\nshared-race mirror.cu:x");
  CHECK(rejected.exit_status == 2);
  CHECK(rejected.stderr_contains("known.txt:2:"));
}

TEST_CASE("a whole program gets barrier and layout advice, attributed to the correct launch") {
  const ScenarioDirectory directory;
  directory.write_file("flip.cu", std::string(kActiveMaskKernel).append(R"(
    __global__ void flip(int* out) {
      __shared__ int tile[32][32];
      tile[threadIdx.y][threadIdx.x] = threadIdx.x;
      __syncthreads();
      out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
    }
    int main() {
      int* out;
      cudaMalloc(&out, 4096);
      count<<<1, 32>>>(out);
      for (int again = 0; again < 2; ++again) flip<<<1, dim3(32, 32)>>>(out);
    })"));
  const CommandResult result = run_lanewise(directory, {"run", "flip.cu", "--json", "-"});
  CHECK(result.stderr_contains("Declare tile as tile[32][33]"));
  const json advice = json::parse(result.stdout_text)["advice"];
  REQUIRE(advice.size() == 3);
  CHECK(advice[2]["needed"] == true);
  for (const json& entry : advice) CHECK(entry["launch"] == 1);
}

TEST_CASE("a whole program gets a tested fix, and its launches are explored individually") {
  const ScenarioDirectory directory;
  directory.write_file("both.cu", std::string(kActiveMaskKernel).append(kMirrorKernel).append(R"(
    int main() {
      int* out;
      cudaMalloc(&out, 256);
      for (int again = 0; again < 5; ++again) count<<<1, 32>>>(out);
      mirror<<<1, 64>>>(out);
    })"));
  const CommandResult result =
      run_lanewise(directory, {"explore", "both.cu", "--seeds", "4", "--json", "-"});
  CHECK(result.exit_status == 1);
  CHECK(
      result.stderr_contains("2 more with the same kernel and launch configuration were skipped"));
  const json report = json::parse(result.stdout_text);
  REQUIRE(report["advice"].size() == 1);
  CHECK(report["advice"][0]["launch"] == 5);
  CHECK(report["advice"][0]["edits"][0]["line"] == 8);
  CHECK(std::ranges::count_if(report["findings"], [](const json& entry) {
          return entry["kind"] == "lockstep-reliance";
        }) == 1);
}

}  // namespace
}  // namespace lanewise::ui
