#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/ui/cli/run_command.hpp"

namespace lanewise::ui {
namespace {

using namespace std::string_literals;

const std::string kFloatsOneToFour = "\0\0\x80\x3f\0\0\0\x40\0\0\x40\x40\0\0\x80\x40"s;

std::string make_npy(std::string_view type, std::string_view shape,
                     std::string_view fortran_order = "False") {
  const std::string fields = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}",
                                         type, fortran_order, shape);
  return "\x93NUMPY\1\0\x76\0"s + fmt::format("{:<117}\n", fields) + kFloatsOneToFour;
}

CommandResult run_scale_kernel(const ScenarioDirectory& directory, const std::string& input,
                               const std::string& factor = "2") {
  return run_lanewise(directory, {"run", "scale.cu", "--arg", input, "--arg", factor, "--arg", "4",
                                  "--arg", "[4]", "--print", "out", "--save", "out=result.npy"});
}

TEST_CASE("buffers load from .npy, CSV and raw files, and are saved in NumPy's exact format") {
  const ScenarioDirectory directory;
  directory.write_file("a b=c:d.NPY", make_npy("<f4", "(2, 2)"));
  directory.write_file("raw.bin", kFloatsOneToFour);
  directory.write_file("table.csv", "1.0,2.0\n3.0,4.0\n");
  CHECK(run_scale_kernel(directory, "[6]:@table.csv")
            .stderr_contains("table.csv has 4 values, but f32[6] requires 6"));
  for (const char* input : {"@table.csv", "@a b=c:d.NPY", "in=@raw.bin", "float[4]:@raw.bin"}) {
    INFO(input);
    CHECK(run_scale_kernel(directory, input).stdout_text == "out[0] = 2 4 6 8\n");
  }
  run_scale_kernel(directory, "@raw.bin", "1");
  CHECK(read_bytes(directory.get_path() / "result.npy") == make_npy("<f4", "(4,)"));
}

TEST_CASE("an unsupported or corrupt .npy file is rejected with the cause") {
  const ScenarioDirectory directory;
  for (const auto& [bytes, expected_message] :
       {std::pair(make_npy("<f8", "(2,)"), "expected elements of type f32, got f64"),
        std::pair(make_npy(">f4", "(4,)"), "little-endian"),
        std::pair(make_npy("<f4", "(2, 2)", "True"), "Fortran order"),
        std::pair(make_npy("<f4", "(99999999999, 99999999999)"), "do not match"),
        std::pair(make_npy("<f4", "(4,)").substr(0, 60), "header is truncated"),
        std::pair(kFloatsOneToFour, "not a NumPy file")}) {
    INFO(expected_message);
    directory.write_file("in.npy", bytes);
    const CommandResult result = run_scale_kernel(directory, "@in.npy");
    CHECK(result.exit_status == 2);
    CHECK(result.stderr_contains(expected_message));
  }
}

}  // namespace
}  // namespace lanewise::ui
