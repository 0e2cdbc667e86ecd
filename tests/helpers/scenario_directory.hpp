#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "support/file_io.hpp"
#include "support/temporary_files.hpp"

namespace lanewise::test {

inline constexpr std::string_view kScaleKernel = R"(
__global__ void scale(const float* in, float factor, int count, float* out) {
  if (threadIdx.x < count) out[threadIdx.x] = in[threadIdx.x] * factor;
}
)";

/// Has eight lines, so text that a test appends starts on line 9. The kernel writes 0, 2, 4, 6 to
/// `out`.
inline constexpr std::string_view kScaleScenario = R"(format = 1
source = "scale.cu"
block = 4
args.in = { count = 4, data = "i" }
args.factor = 2
args.count = 4
args.out = { count = 4 }
title = "Scale"
)";

/// A temporary directory that contains scale.cu and has a space in its name.
class ScenarioDirectory {
 public:
  ScenarioDirectory() { write_file("scale.cu", kScaleKernel); }

  std::filesystem::path get_path() const { return root_.get_path() / "my lessons"; }
  std::filesystem::path write_file(std::string_view name, std::string_view text) const {
    write_atomically(get_path() / name, text);
    return get_path() / name;
  }
  /// Writes scale.toml: `kScaleScenario` followed by `extra_lines`.
  std::filesystem::path write_scale_scenario(std::string_view extra_lines = "") const {
    return write_file("scale.toml", std::string(kScaleScenario).append(extra_lines));
  }

 private:
  TemporaryDirectory root_;
};

}  // namespace lanewise::test
