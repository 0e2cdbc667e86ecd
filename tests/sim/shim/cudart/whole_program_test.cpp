#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "ptx/cuda/toolkit.hpp"
#include "support/content_hash.hpp"
#include "support/disk_cache.hpp"
#include "support/file_io.hpp"
#include "support/temporary_files.hpp"
#include "tests/ui/cli/run_command.hpp"

namespace lanewise::ui {
namespace {

using Json = nlohmann::json;

const std::string kProgramDirectory = LANEWISE_SOURCE_DIR "/tests/sim/shim/cudart/programs/";

/// Returns the executable that the real nvcc builds from `source_name`, and caches it. `lanewise
/// run` compiles a source a second time to recover its names, so only the tests that check names
/// give it one.
std::string build_executable(const std::string& source_name, CommandLine flags) {
  const ptx::Toolkit toolkit = ptx::find_toolkit();
  if (!toolkit.host_compiler.empty()) flags.push_back("-ccbin=" + toolkit.host_compiler.string());
  flags.insert(flags.begin(), {toolkit.nvcc, kProgramDirectory + source_name, "-o", "program"});
  const std::filesystem::path executable =
      get_cache_directory() / "test_programs" /
      hash_content(fmt::format("{} {} {}", flags, toolkit.compute_fingerprint(),
                               read_text(kProgramDirectory + source_name)));
  if (!exists(executable)) {
    const ScenarioDirectory directory;
    const CommandResult result = run_command(directory, flags);
    REQUIRE_MESSAGE(result.exit_status == 0, result.stderr_text);
    write_atomically(executable, read_bytes(directory.get_path() / "program"));
  }
  permissions(executable, std::filesystem::perms::owner_all);
  return executable;
}

/// Builds an executable that can be simulated, with `extra_flags`.
std::string build_simulatable_executable(const std::string& source_name,
                                         CommandLine extra_flags = {}) {
  extra_flags.insert(extra_flags.end(), {"-cudart=shared", "-arch=compute_90", "-lineinfo"});
  return build_executable(source_name, extra_flags);
}

// These two also cover the fatbin encodings other than the default, zstd.

std::string build_uncompressed_executable() {
  return build_simulatable_executable("calls.cu", {"--no-compress"});
}

std::string build_lz4_per_thread_executable() {
  return build_simulatable_executable("streams.cu",
                                      {"--compress-mode=speed", "--default-stream=per-thread"});
}

CommandResult run_executable(const std::string& executable) {
  return run_lanewise(ScenarioDirectory(), {"run", executable});
}

struct MistakeResult : CommandResult {
  Json report;
};

MistakeResult run_mistake(const std::string& name) {
  const ScenarioDirectory directory;
  const CommandResult result = run_lanewise(
      directory, {"run", kProgramDirectory + "mistakes.cu", "--json", "report.json", "--", name});
  return {result, Json::parse(read_text(directory.get_path() / "report.json"))};
}

/// Runs `program`, which is streams.cu or an executable of it, with the space-separated `steps`.
CommandResult run_streams(const std::string& steps, CommandLine arguments = {},
                          const std::string& program = kProgramDirectory + "streams.cu") {
  arguments.insert(arguments.begin(), {"run", program});
  arguments.emplace_back("--");
  std::istringstream text(steps);
  for (std::string step; text >> step;) arguments.push_back(step);
  return run_lanewise(ScenarioDirectory(), arguments);
}

TEST_CASE(
    "a correct program gets correct results, and device printf output appears at synchronization") {
  const CommandResult result = run_executable(build_uncompressed_executable());
  CHECK(result.stdout_text == "launched\ndevice 0\ndevice 1\ndone\n");
  CHECK(result.stderr_contains("8 launches, no findings; the program returned 0"));
  CHECK(result.exit_status == 0);
}

TEST_CASE("CUB and Thrust scan, reduce and sort give correct results with no false positives") {
  const CommandResult result = run_executable(build_simulatable_executable("libraries.cu"));
  CHECK(result.stdout_text ==
        "block scan right\nblock reduce right\nblock sort right\ndevice scan right\n"
        "device reduce right\ndevice sort right\nthrust sort right\nthrust unique right\n");
  INFO(result.stderr_text);
  CHECK(result.exit_status == 0);
}

TEST_CASE("a library scan whose output overlaps its input is a data race") {
  const CommandResult result = run_lanewise(
      ScenarioDirectory(), {"run", build_simulatable_executable("libraries.cu"), "--", "overlap"});
  CHECK(result.stderr_contains("[global-race]"));
}

TEST_CASE("a program receives its arguments, and its nonzero exit status fails the run") {
  const CommandResult result = run_mistake("--no such $mistake");
  CHECK(result.stdout_text == "[--no such $mistake]");
  CHECK(result.stderr_contains("0 launches, no findings; the program returned 1"));
  CHECK(result.exit_status == 1);
  CHECK(run_mistake("dereference").stderr_contains("Segmentation fault"));
}

TEST_CASE("a data race repeated across launches is reported once, with source-level names") {
  const MistakeResult result = run_mistake("race");
  CHECK(result.exit_status == 1);
  CHECK(result.stderr_contains("tile[1][0]"));
  CHECK(result.stderr_contains("8 |   out[threadIdx.x] = tile["));
  const Json& report = result.report;
  CHECK(report["launches"].size() == 3);
  CHECK(report["launches"][2]["kernel"] == "reverse");
  REQUIRE(report["findings"].size() == 1);
  CHECK(report["findings"][0]["kind"] == "shared-race");
  CHECK(report["findings"][0]["count"].get<int>() % 3 == 0);

  CHECK(run_lanewise(ScenarioDirectory(),
                     {"run", kProgramDirectory + "mistakes.cu", "--check", "none", "--", "race"})
            .exit_status == 0);
}

TEST_CASE("a launch that needs too many registers or an invalid cluster fails as on an H100") {
  const auto registers = run_mistake("registers");
  CHECK(registers.stdout_text == "cudaSuccess cudaErrorLaunchOutOfResources ");
  CHECK(registers.stderr_contains("[invalid-call]"));
  CHECK(run_mistake("clusters").stdout_text ==
        "cudaSuccess cudaErrorInvalidClusterSize cudaErrorInvalidClusterSize cudaSuccess ");
}

TEST_CASE("memory from cudaMalloc is uninitialized until it is written") {
  CHECK(run_mistake("unwritten").stderr_contains("[uninit-read]"));
  CHECK(run_mistake("copied").stderr_contains("[uninit-read]"));
}

TEST_CASE("a kernel fault is returned at synchronization, and is sticky until a device reset") {
  const CommandResult result = run_mistake("null");
  CHECK(result.stdout_text ==
        "cudaSuccess cudaErrorIllegalAddress cudaErrorIllegalAddress cudaErrorIllegalAddress "
        "cudaSuccess ");
  CHECK(result.stderr_contains("1 launch, 1 error; the program returned 0"));
  CHECK(result.exit_status == 1);
}

TEST_CASE("invalid API calls return CUDA's error codes and are reported as findings") {
  const MistakeResult result = run_mistake("calls");
  CHECK(result.stdout_text ==
        "cudaErrorInvalidValue cudaErrorInvalidValue cudaErrorInvalidValue "
        "cudaErrorInvalidValue cudaSuccess cudaErrorInvalidValue cudaErrorInvalidValue ");
  CHECK(result.stderr_contains(
      "Out-of-bounds access in a CUDA call: cudaMemcpy: dst 0x200000000004 overruns its "
      "allocation: write of 256 bytes at offset 4 of an allocation, which has 256 bytes."));
  CHECK(result.stderr_contains(
      "Invalid CUDA call: cudaFree: pointer 0x200000000000 was already freed."));
  CHECK(result.stderr_contains("Invalid CUDA call: cudaLaunchKernel: kernel store: "));
  CHECK(result.exit_status == 1);
  const Json& findings = result.report["findings"];
  REQUIRE(findings.size() == 6);
  CHECK(findings[0]["kind"] == "out-of-bounds");
  CHECK(findings[2]["kind"] == "invalid-call");
}

TEST_CASE("a mistake that is repeated with different pointers is one finding") {
  const Json findings = run_mistake("frees").report["findings"];
  REQUIRE(findings.size() == 1);
  CHECK(findings[0]["count"] == 3);
}

TEST_CASE("conflicting accesses in unordered streams are reported as a data race") {
  for (const char* steps :
       {"a:fill b:peek", "a:peek b:fill", "a:even b:fill", "a:count b:peek b:fill", "0:fill n:peek",
        "n:fill 0:get", "0:clear n:peek", "t:fill a:peek", "a:fill b:download",
        "a:download b:upload", "a:record a:fill b:await b:peek", "a:fill b:await a:record b:peek",
        "a:fill b:sync b:peek", "a:fill a:destroy b:peek", "n:fill 0:sync a:peek",
        "a:allocate b:fill", "a:peek b:release"}) {
    const CommandResult result = run_streams(steps);
    INFO(std::string(steps), "\n", result.stderr_text);
    CHECK(result.stderr_contains("[global-race]"));
    CHECK(result.exit_status == 1);
  }
  const CommandResult result = run_streams("a:fill b:peek");
  CHECK(
      result.stderr_contains("streams.cu:11: error: Data race on global memory data[8] between "
                             "streams: read by kernel peek in stream 2 and write by kernel fill in "
                             "stream 1, with no synchronization between them."));
  CHECK(result.stderr_contains("7 |   data[first + step * threadIdx.x] = value;"));
  CHECK(run_streams("a:fill b:download")
            .stderr_contains("data[0] between streams: read by cudaMemcpyAsync in stream 2"));
  CHECK(run_streams("a:fill b:peek", {"--check", "none"}).exit_status == 0);
}

TEST_CASE("stream operations that are ordered, or access disjoint bytes, do not race") {
  for (const char* steps :
       {"a:even b:odd", "a:peek b:peek", "a:count b:count", "a:locked b:locked", "a:fill a:peek",
        "a:fill 0:peek b:fill", "t:fill 0:peek", "a:fill 0:count b:peek", "a:fill 0:get n:fill",
        "a:fill a:record b:await b:peek", "n:fill n:record 0:await a:peek",
        "a:fill a:record 0:event n:peek", "a:fill a:sync b:peek", "a:fill a:query b:peek",
        "n:fill 0:device a:peek", "n:fill 0:free a:peek", "a:fill 0:sync n:peek",
        "a:allocate a:record b:await b:fill b:release"}) {
    const CommandResult result = run_streams(steps);
    INFO(std::string(steps), "\n", result.stderr_text);
    CHECK_FALSE(result.stderr_contains("[global-race]"));
    CHECK(result.exit_status == 0);
  }
}

TEST_CASE(
    "same-value writes, and a race with the end of a pageable memcpy, are reported as notes") {
  for (const char* steps : {"a:seven b:seven", "0:put n:peek"}) {
    const CommandResult result = run_streams(steps);
    CHECK(result.stderr_contains("note: Data race on global memory"));
    CHECK(result.stderr_contains(" by kernel "));
    CHECK(result.exit_status == 0);
  }
}

TEST_CASE("a per-thread default stream does not synchronize with other streams") {
  CHECK(run_streams("a:fill 0:get", {}, build_lz4_per_thread_executable()).exit_status == 1);
  CHECK(run_streams("0:fill t:peek 0:put", {}, build_lz4_per_thread_executable()).exit_status == 0);
}

TEST_CASE("an unsupported API call returns an error code, and the run is reported as incomplete") {
  const MistakeResult result = run_mistake("graph");
  CHECK(result.stdout_text ==
        "beforecudaErrorNotSupported cudaErrorNotSupported cudaSuccess 8 cudaErrorInvalidValue ");
  CHECK(result.stderr_contains("cudaGraphCreate: Lanewise does not support this call"));
  CHECK(result.stderr_contains(
      "; incomplete: checking stopped at cudaGraphCreate; the program returned 0"));
  CHECK(result.exit_status == 2);
  CHECK(result.report["errors"].size() == 1);
  CHECK(result.report["findings"].empty());
  CHECK(result.report["launches"].empty());
}

TEST_CASE("a program that crashes after an unsupported call is reported with both") {
  const CommandResult result = run_mistake("crash");
  CHECK(result.stderr_contains("cudaFuncSetAttribute: Lanewise does not support attr 10"));
  CHECK(result.stderr_contains(
      "checking stopped at cudaFuncSetAttribute; the program returned 139 (Segmentation fault)"));
  CHECK(result.exit_status == 2);
}

TEST_CASE("an unsupported instruction is returned at synchronization, and the run is incomplete") {
  const CommandResult result = run_mistake("instruction");
  CHECK(result.stdout_text == "cudaErrorNotSupported ");
  CHECK(result.stderr_contains("[unsupported]"));
  CHECK(result.stderr_contains("; incomplete: checking stopped in kernel unsupported; "));
  CHECK(result.exit_status == 2);
}

TEST_CASE("launch options run a single kernel of a whole program") {
  const CommandResult result = run_lanewise(
      ScenarioDirectory(), {"run", kProgramDirectory + "mistakes.cu", "--kernel", "store",
                            "--block", "2", "--arg", "[2]", "--print", "out"});
  CHECK(result.stdout_text == "out[0] = 1 1\n");
}

// Skipped under ASan: nvcc's linker cannot find the libraries that a sanitized runtime shim needs.
TEST_CASE("an executable built by lanewise nvcc also runs standalone" *
          doctest::skip(__has_feature(address_sanitizer))) {
  const ScenarioDirectory directory;
  const CommandResult build =
      run_lanewise(directory, {"nvcc", "--default-stream=per-thread", "-cudart", "static",
                               kProgramDirectory + "small.cu", "-o", "small"});
  REQUIRE_MESSAGE(build.exit_status == 0, build.stderr_text);
  const std::string executable = directory.get_path() / "small";
  for (const CommandResult& result :
       {run_executable(executable), run_command(directory, {executable})}) {
    CHECK(result.stdout_text == "ran\nran\n");
    CHECK(result.stderr_contains("small.cu:5: error: "));
  }

  const CommandResult result = run_command(directory, {executable, "unsupported"});
  CHECK(result.stdout_text == "ran\nran\ncudaErrorNotSupported");
  CHECK(result.stderr_contains("lanewise: cudaGraphLaunch: Lanewise does not support this call"));
  CHECK(result.exit_status == 2);
}

TEST_CASE("executables built by the real nvcc run with compressed or uncompressed PTX") {
  CHECK(run_executable(build_uncompressed_executable()).stderr_contains("8 launches, no findings"));
  CHECK(run_streams("a:fill", {}, build_lz4_per_thread_executable())
            .stderr_contains("1 launch, no findings; the program returned 0"));
}

TEST_CASE("a launch fails if the program has images only for newer devices") {
  const CommandResult result =
      run_executable(build_executable("small.cu", {"-cudart=shared", "-arch=compute_120"}));
  CHECK(result.stderr_contains("cudaErrorNoKernelImageForDevice"));
  CHECK(result.exit_status == 1);
}

TEST_CASE("an executable that cannot be simulated is rejected with the cause") {
  const auto expect_rejection = [](const CommandLine& flags) {
    CommandResult result = run_executable(build_executable("small.cu", flags));
    CHECK(result.exit_status == 2);
    return result;
  };
  CHECK(expect_rejection({}).stderr_contains("the static CUDA runtime"));
  CHECK(expect_rejection({"-cudart=shared", "-gencode=arch=compute_90,code=sm_90",
                          "-gencode=arch=compute_80,code=compute_80"})
            .stderr_contains("no PTX for compute_90"));
  CHECK(expect_rejection(
            {"-lcudart_static", "-lpthread,rt,dl", "-cudart=shared", "-Xlinker=--no-as-needed"})
            .stderr_contains("the static CUDA runtime"));
  CHECK(expect_rejection({"-cudart=shared", "-rdc=true"}).stderr_contains("without -rdc"));
}

}  // namespace
}  // namespace lanewise::ui
