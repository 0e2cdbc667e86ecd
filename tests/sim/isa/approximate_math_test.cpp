#include <cmath>
#include <random>

#include <doctest/doctest.h>

#include "tests/sim/isa/probe/instruction_harness.hpp"

namespace lanewise::sim::probe {
namespace {

void check_against_host(const char* opcode, double (*reference)(double), float max_input,
                        double absolute_tolerance) {
  INFO(std::string(opcode));
  std::mt19937 random(static_cast<u32>(opcode[0]));
  InstructionHarness harness(std::string(opcode) + ".approx.f32", std::array{1U, 1U},
                             detect_cpu_level());
  int mismatch_count = 0;
  for (int warp = 0; warp < 256; ++warp) {
    Row<u64> inputs;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      // Half of the inputs are distributed uniformly, and half over the exponent range.
      const auto index = static_cast<int>(warp * kWarpSize + lane);
      const float fraction = static_cast<float>(random() % (1U << 24) + 1) * 0x1p-24F;
      inputs[lane] =
          std::bit_cast<u32>(std::ldexp(fraction * max_input, index % 2 == 0 ? 0 : -(index % 100)) *
                             (index % 7 == 0 ? -1.0F : 1.0F));
    }
    harness.set_source(0, inputs.data());
    harness.run(LaneMask::all());
    Row<u64> outputs;
    harness.get_result(0, outputs.data());
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      const double expected = reference(std::bit_cast<float>(static_cast<u32>(inputs[lane])));
      const auto output = std::bit_cast<float>(static_cast<u32>(outputs[lane]));
      const bool is_close =
          std::abs(output - expected) <= std::abs(expected) * 0x1.01p-24 + absolute_tolerance;
      if (std::isnan(expected) ? !std::isnan(output) : !is_close) ++mismatch_count;
    }
  }
  CHECK(mismatch_count == 0);
}

TEST_CASE("approximate math instructions match the host's math library within rounding error") {
  check_against_host("lg2", [](double x) { return std::log2(x); }, 3, 0);
  check_against_host("lg2", [](double x) { return std::log2(x); }, 1e38F, 0);
  check_against_host("tanh", [](double x) { return std::tanh(x); }, 12, 0);
  check_against_host("ex2", [](double x) { return std::exp2(x); }, 100, 0);
  // Like the GPU, the simulator reduces the angle to a float number of revolutions, which needs
  // this tolerance.
  check_against_host("sin", [](double x) { return std::sin(x); }, 7, 0x1p-19);
  check_against_host("cos", [](double x) { return std::cos(x); }, 7, 0x1p-19);
}

}  // namespace
}  // namespace lanewise::sim::probe
