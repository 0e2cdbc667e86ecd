#include <regex>

#include <doctest/doctest.h>

#include "tests/ui/cli/run_command.hpp"

namespace lanewise::ui {
namespace {

const std::string kDataDirectory = LANEWISE_SOURCE_DIR "/tests/ui/cli/data/";
constexpr const char* kProgram = LANEWISE_SOURCE_DIR "/tests/sim/recording/data/launches.cu";

TEST_CASE("scenarios and hardware records in format 1 still load and pass") {
  // Never edit or update these files: every later version has to open them.
  const CommandResult result =
      run_lanewise(ScenarioDirectory(), {"run", "--require-records", kDataDirectory + "format1"});
  INFO(result.stderr_text);
  CHECK(result.exit_status == 0);
  CHECK(result.stderr_contains("pass unrolled_reduction [fixed]"));
  CHECK(result.stderr_contains("pass 1_guarded_tail [unguarded]"));
}

TEST_CASE(
    "PTX from clang, and from nvcc for the oldest and newest targets, gives the same result") {
  const ScenarioDirectory directory;
  CommandLine files = {kDataDirectory + "portable_clang.ptx"};
  directory.write_file("portable.cu", read_text(kDataDirectory + "portable.cu"));
  for (const std::string target : {"sm_75", "sm_120"}) {
    files.push_back(target + ".ptx");
    run_lanewise(directory, {"nvcc", "-ptx", "-arch=" + target, "portable.cu", "-o", files.back()});
  }
  for (const std::string& file : files) {
    const CommandResult result = run_lanewise(
        directory, {"run", file, "--kernel", "mix<32>", "--arg", "out=int[4]", "--print", "out"});
    INFO(file, result.stderr_text);
    CHECK(result.exit_status == 0);
    CHECK(result.stdout_text == "out[0] = 343 263 183 103\n");
  }
}

TEST_CASE("files with a BOM, CRLF line endings and non-ASCII paths and comments run normally") {
  const ScenarioDirectory directory;
  const auto write_windows_file = [&](std::string_view name, const std::string& text) {
    directory.write_file(name, "\xEF\xBB\xBF" + std::regex_replace(text, std::regex("\n"), "\r\n"));
  };
  write_windows_file("größe 1/scale.cu", "// 日本語" + std::string(test::kScaleKernel));
  write_windows_file("größe 1/Scale.TOML", "# 日本語\n" + std::string(test::kScaleScenario));
  const CommandResult result =
      run_lanewise(directory, {"run", "größe 1/Scale.TOML", "--print", "out"});
  CHECK(result.exit_status == 0);
  CHECK(result.stdout_text == "out[0] = 0 2 4 6\n");
}

TEST_CASE("a program is simulated even if the temporary directory has a space in its name") {
  const ScenarioDirectory directory;
  const CommandResult result =
      run_command(directory, {"env", "TMPDIR=" + directory.get_path().string(), LANEWISE_PROGRAM,
                              "run", kProgram, "--", "1"});
  CHECK(result.stdout_text == "call 1\ncall 2\nhost code ran\n");
  CHECK(result.exit_status == 1);
}

}  // namespace
}  // namespace lanewise::ui
