#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/sim/advice/advice_fixture.hpp"

namespace lanewise::sim {
namespace {

TEST_CASE(
    "each barrier is analyzed, and only one of two redundant barriers is reported as unneeded") {
  const AdviceFixture fixture(R"(
    __shared__ int s[64], total;
    s[t] = in[t];
    if (t == 0) atomicExch(&total, 0);
    __syncthreads();
    __syncthreads();
    atomicAdd(&total, s[63 - t]);
    __syncthreads();
    out[t] = atomicAdd(&total, 0);
    __syncwarp();
    out[64 + t] = __syncthreads_count(t < 5);
    if (in[0] == 0) __syncthreads();)",
                              {64});
  std::string summary;
  for (const BarrierAnalysis& barrier : fixture.get_advice().barriers) {
    summary += fmt::format("{}{} ", barrier.location.line, barrier.is_needed ? '+' : '-');
  }
  CHECK(summary == "5- 6+ 8+ 10- ");
}

}  // namespace
}  // namespace lanewise::sim
