#include <algorithm>
#include <csignal>
#include <set>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "sim/recording/chunk_file.hpp"
#include "tests/ui/cli/run_command.hpp"

namespace lanewise::ui {
namespace {

namespace fs = std::filesystem;

const std::string kPtxHeader = ".version 9.0\n.target sm_90\n.address_size 64\n";

/// This loop never repeats a state, so only the step limit terminates it.
const std::string kInfiniteLoopPtx = kPtxHeader + R"(.entry k(.param .u64 out) {
  .reg .b64 %n, %out; .reg .pred %more;
  ld.param.u64 %out, [out];
  mov.u64 %n, 1;
  AGAIN: add.u64 %n, %n, 2;
  st.global.u64 [%out], %n;
  setp.ne.u64 %more, %n, 0;
  @%more bra AGAIN;
})";

/// Concatenates `count` copies of `pattern`, with {} replaced by 0, 1, 2 and so on.
std::string repeat_format(fmt::format_string<int&> pattern, int count) {
  std::string result;
  for (int k = 0; k < count; ++k) result += fmt::format(pattern, k);
  return result;
}

std::set<std::string> list_file_names(const ScenarioDirectory& directory) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(directory.get_path()))
    names.insert(entry.path().filename());
  return names;
}

void check_rejected(const CommandResult& result, std::string_view expected_message) {
  INFO(result.stderr_text.substr(0, 1000));
  CHECK(result.exit_status == 2);
  CHECK(result.stderr_contains(expected_message));
}

/// Sends SIGINT as soon as a file whose name starts with `prefix` appears. Returns the exit status.
int run_and_interrupt(const ScenarioDirectory& directory, CommandLine arguments,
                      std::string_view prefix) {
  const std::string directory_path = directory.get_path();
  arguments.insert(arguments.begin(), {"env", "TMPDIR=" + directory_path, LANEWISE_PROGRAM});
  reproc::options options;
  options.working_directory = directory_path.c_str();
  options.redirect.err.type = reproc::redirect::pipe;
  reproc::process process;
  REQUIRE_FALSE(process.start(arguments, options));

  const auto has_started = [&] {
    std::error_code ignored;
    for (fs::recursive_directory_iterator entry(directory_path, ignored), end; entry != end;
         entry.increment(ignored)) {
      if (entry->path().filename().string().starts_with(prefix)) return true;
    }
    return false;
  };
  while (!has_started())
    REQUIRE(process.wait(reproc::milliseconds(5)).second == std::errc::timed_out);
  kill(process.pid().first, SIGINT);
  std::string stderr_text;
  REQUIRE_FALSE(reproc::drain(process, reproc::sink::null, reproc::sink::string(stderr_text)));
  CHECK(stderr_text.contains("interrupted"));
  return process.wait(reproc::infinite).first;
}

TEST_CASE("input that exceeds a nesting or size limit is rejected") {
  const ScenarioDirectory directory;
  const auto run_scenario = [&](const std::string& extra_toml) {
    return run_lanewise(directory, {"run", directory.write_scale_scenario(extra_toml)});
  };
  check_rejected(run_scenario(repeat_format("a.", 100'000) + "a = 1"),
                 "scale.toml:9: a line may have at most 256 dots");
  check_rejected(run_scenario(repeat_format("',{}'.", 100'000) + "a = 1"), "at most 256 dots");
  check_rejected(run_scenario(repeat_format("args.a{} = 1\n", 4097)),
                 "args may have at most 4096 entries");
  check_rejected(run_scenario(repeat_format("[[variant]]\nname = 'v{}'\n", 4097)),
                 "at most 4096 entries");
  CHECK(run_scenario("[[variant]]\nname = 'a'\nargs.in.data = [" + repeat_format("{}.5, ", 1000) +
                     "]")
            .exit_status == 0);

  directory.write_file("scale.hardware.json", "{\"a\":" + repeat_format("[", 100'000) +
                                                  repeat_format("]", 100'000) + ",\"b\":1}");
  check_rejected(
      run_scenario(""),
      "scale.hardware.json: not a hardware record: the nesting depth exceeds the limit of 200");

  directory.write_file("big.ptx", kPtxHeader + repeat_format(".global .b8 a{}[4000000000];\n", 22) +
                                      ".entry k() {}");
  check_rejected(run_lanewise(directory, {"run", "big.ptx"}), "more than 80 GiB");

  // Nested CBOR arrays, and nested CBOR text strings.
  for (const char nesting_byte : {'\x81', '\x7f'}) {
    const sim::TemporaryRecording recording(directory.get_path() / "deep.lwr");
    sim::ChunkWriter(recording.get_path())
        .write_chunk(sim::ChunkKind::Launch, std::string(1'000'000, nesting_byte));
    recording.commit();
    check_rejected(run_lanewise(directory, {"run", "deep.lwr"}),
                   "nesting depth exceeds the limit of 200");
  }
}

TEST_CASE("each small limit accepts its maximum value and rejects one more") {
  const ScenarioDirectory directory;
  for (const int excess : {0, 1}) {
    const auto check_limit = [&](const std::string& body, CommandLine arguments,
                                 std::string_view expected_message) {
      directory.write_file("k.ptx",
                           fmt::format("{}.entry k(.param .u64 p) {{{}}}", kPtxHeader, body));
      arguments.insert(arguments.begin(), {"run", "k.ptx"});
      if (!std::ranges::contains(arguments, "--arg"))
        arguments.insert(arguments.end(), {"--arg", "0"});
      const CommandResult result = run_lanewise(directory, arguments);
      INFO(result.stderr_text);
      CHECK(result.exit_status == 2 * excess);
      CHECK(result.stderr_contains(excess == 0 ? "no findings" : expected_message));
    };
    const auto format_limit = [&](fmt::format_string<i64> pattern, i64 limit) {
      return fmt::format(pattern, limit + excess);
    };
    check_limit(repeat_format("{{", 199 + excess) + repeat_format("}}", 199 + excess), {},
                "nesting depth exceeds the limit of 200");
    check_limit(format_limit(".reg .b32 %r<{}>;", 4'194'304), {}, "4194304");
    check_limit(format_limit(".local .b8 a[{}]; st.local.u8 [a], 1;", 512 << 10), {},
                "local memory");
    check_limit("", {"--shared", format_limit("{}", 227 << 10)}, "at most 232448");
    check_limit("", {"--block", format_limit("{}", 1024)}, "1 to 1024 threads");
    check_limit("", {"--block", format_limit("1,1,{}", 64)}, "1024x1024x64");
    check_limit("", {"--grid", format_limit("1,{}", 65'535), "--check", "none"}, "65535");
    check_limit("", {"--arg", format_limit("char[{}]", i64{1} << 31)}, "at most 2147483648 bytes");
    check_limit("", {"--arg", "int[1]:" + repeat_format("i+", 499) + format_limit("{}", 99)},
                "1000 characters");
  }
}

TEST_CASE("an infinite loop or infinite recursion is an error") {
  const ScenarioDirectory directory;
  const auto reports_finding = [&](const std::string& ptx, CommandLine arguments,
                                   std::string_view kind) {
    arguments.insert(arguments.begin(), {"run", directory.write_file("k.ptx", ptx)});
    const CommandResult result = run_lanewise(directory, arguments);
    return result.exit_status == 1 && result.stderr_contains(kind);
  };
  CHECK(reports_finding(kPtxHeader + ".entry k() { L: bra L; }", {}, "[deadlock]"));
  CHECK(reports_finding(kPtxHeader + ".func f() { call f; } .entry k() { call f; }", {},
                        "[stack-overflow]"));
  CHECK(reports_finding(kInfiniteLoopPtx, {"--arg", "u64[1]", "--max-steps", "9999"},
                        "[step-limit]"));
}

TEST_CASE("a kernel can neither read nor write host memory that is not mapped for the device") {
  const ScenarioDirectory directory;
  directory.write_file("host.cu", R"(#include <cstdio>
    __global__ void poke(char* text) { *text = 'X'; }
    __global__ void peek(char* text) { printf("%s", text); }
    int main() {
      char text[] = "mine", *pinned;
      poke<<<1, 1>>>(text);
      printf("%d ", cudaDeviceSynchronize());
      cudaDeviceReset();
      peek<<<1, 1>>>(text);
      printf("%d ", cudaDeviceSynchronize());
      cudaDeviceReset();
      cudaMallocHost(&pinned, 1);
      cudaFreeHost(pinned);
      poke<<<1, 1>>>(pinned);
      printf("%d %s", cudaDeviceSynchronize(), text);
    })");
  const CommandResult result = run_lanewise(directory, {"run", "host.cu", "--check", "none"});
  CHECK(result.stdout_text == "700 700 700 mine");
  CHECK(result.exit_status == 1);

  directory.write_file("far.ptx", kPtxHeader + R"(.entry k(.param .u32 n) {
    .reg .b32 %r; ld.param.u32 %r, [n+0x7ffffffffffffffc]; })");
  CHECK(
      run_lanewise(directory, {"run", "far.ptx", "--arg", "1"}).stderr_contains("[out-of-bounds]"));
}

TEST_CASE("a scenario runs no host code, even if its source file contains some") {
  const ScenarioDirectory directory;
  directory.write_file("scale.cu", std::string(test::kScaleKernel) + R"(#include <fstream>
    std::ofstream early("ran early");
    int main() { std::ofstream("ran"); })");
  const CommandResult result = run_lanewise(
      directory,
      {"run", directory.write_scale_scenario("defines = ['A=$(touch ran)', 'B=`touch ran`']"),
       "--print", "out"});
  CHECK(result.stdout_text == "out[0] = 0 2 4 6\n");
  CHECK(list_file_names(directory) == std::set<std::string>{"scale.cu", "scale.toml"});

  directory.write_file("scale.cu", "#!/bin/sh\ntouch ran\n");
  fs::permissions(directory.get_path() / "scale.cu", fs::perms::owner_all);
  check_rejected(run_lanewise(directory, {"run", "scale.toml"}), "scale.cu");
  CHECK_FALSE(list_file_names(directory).contains("ran"));
}

TEST_CASE("a full disk is reported, and existing files are left unchanged") {
  const ScenarioDirectory directory;
  directory.write_file("k.ptx", kInfiniteLoopPtx);
  directory.write_file("kept", "earlier");
  const auto run_with_file_size_limit = [&](int block_count, std::string_view option) {
    return run_command(
        directory, {"sh", "-c", fmt::format("ulimit -f {}; exec \"$@\" {}", block_count, option),
                    "sh", LANEWISE_PROGRAM, "run", "k.ptx", "--max-steps", "9", "--arg",
                    "out=u64[9999]:random(0,1e18)"});
  };
  for (const int block_count : {0, 8}) {
    check_rejected(run_with_file_size_limit(block_count, "--record kept"), "cannot write");
    check_rejected(run_with_file_size_limit(block_count, "--save-scenario saved"), "cannot write");
    CHECK(fs::is_empty(directory.get_path() / "saved"));
  }
  check_rejected(run_with_file_size_limit(0, "--json kept"), "kept: cannot write");
  check_rejected(run_with_file_size_limit(0, "--print out >/dev/full"),
                 "standard output: No space left");
  check_rejected(
      run_command(directory, {"sh", "-c", "exec \"$0\" explain >/dev/full", LANEWISE_PROGRAM}),
      "standard output: No space left");
  // The file size limit admits the new kernel, but not its lesson file.
  check_rejected(
      run_command(directory, {"sh", "-c", "ulimit -f 1; exec \"$0\" new abc", LANEWISE_PROGRAM}),
      "abc.toml: cannot write");
  CHECK(read_bytes(directory.get_path() / "kept") == "earlier");
  CHECK(list_file_names(directory) == std::set<std::string>{"k.ptx", "kept", "saved", "scale.cu"});
}

TEST_CASE("a program run fails if its journal cannot be written") {
  const ScenarioDirectory directory;
  directory.write_file("full.cu", R"(#include <csignal>
    #include <sys/resource.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main() {
      const rlimit none{};
      if (fork() != 0) return wait(nullptr) < 0;
      signal(SIGXFSZ, SIG_IGN);
      setrlimit(RLIMIT_FSIZE, &none);
      cudaFree((void*)256);
    })");
  check_rejected(run_lanewise(directory, {"run", "full.cu"}), "the disk is full");
}

TEST_CASE("SIGINT leaves no partial recording and no temporary file") {
  constexpr int kSigintExitStatus = 128 + SIGINT;
  const ScenarioDirectory directory;
  directory.write_file("k.ptx", kInfiniteLoopPtx);
  directory.write_file("kept", "earlier");
  // The directory name is unique, so the program is not in the cache.
  directory.write_file("program.cu", "// " + directory.get_path().string() + "\nint main() {}");
  const std::set<std::string> initial_files = list_file_names(directory);

  CHECK(run_and_interrupt(directory, {"run", "k.ptx", "--arg", "u64[1]", "--record", "kept"},
                          ".lanewise-") == kSigintExitStatus);
  CHECK(run_and_interrupt(directory, {"run", "program.cu", "--record", "kept"}, "tmpxft") ==
        kSigintExitStatus);
  CHECK(run_and_interrupt(directory, {"explore", "k.ptx", "--arg", "u64[1]", "--witness", "kept"},
                          ".lanewise-") > 0);
  CHECK(list_file_names(directory) == initial_files);
  CHECK(read_bytes(directory.get_path() / "kept") == "earlier");
}

}  // namespace
}  // namespace lanewise::ui
