#include <doctest/doctest.h>

#include "tests/helpers/test_kernel.hpp"

namespace lanewise::sim {
namespace {

TEST_CASE("intrinsics without _sync run on the active lanes, with a warning at each line") {
  auto kernel = test::TestKernel::from_cuda(R"(__global__ void k(int* out) {
    int t = threadIdx.x, sum = t;
    for (int d = 16; d > 0; d /= 2) sum += __shfl_xor(sum, d);
    if (t < 4) sum += __ballot (t != 1) + 100 * __any(t == 3) + 1000 * __all(t == 3);
    out[t] = sum + __shfl_sync(~0u, 0, 0);
  })");
  const Simulation simulation = kernel.add_zeroed_buffer(32).run();
  CHECK(kernel.read_buffer(simulation) ==
        test::generate_vector(32, [](int t) { return t < 4 ? 496 + 113 : 496; }));
  const std::vector<Finding> findings = simulation.get_findings();
  REQUIRE(findings.size() == 2);
  for (u32 index = 0; index < 2; ++index) {
    CHECK(findings[index].kind == FindingKind::LockstepReliance);
    CHECK(findings[index].locations[0].source_location.line == 3 + index);
  }
}

}  // namespace
}  // namespace lanewise::sim
