#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("an unordered volatile update of global memory is a warning, but polling is not") {
  for (const auto& [thread_count, block_count] : {std::pair(32U, 1U), {64U, 1U}, {1U, 8U}}) {
    const KernelBody body{"volatile int* counter = out; *counter = *counter + 1;", thread_count,
                          block_count};
    CHECK(body.get_stable_summary() == "warning global-race 1");
    CHECK(body.get_findings().at(0).fix.contains("atomicAdd"));
  }
  CHECK(KernelBody{
      "volatile int* ready = flag; if (blockIdx.x == 0) *ready = 1; else while (*ready == 0) {}", 1,
      2}
            .get_stable_summary()
            .empty());
}

TEST_CASE("an atomic whose result is unused does not acquire") {
  const KernelBody body{R"(
    if (blockIdx.x == 0) { *out = 1; __threadfence(); atomicAdd(flag, 1); }
    else { SYNC __threadfence(); out[1] = *out; })",
                        1, 2};
  CHECK(body.substitute("while (atomicAdd(flag, 0) == 0) {}").get_stable_summary().empty());
  CHECK(body.substitute("atomicAdd(flag, 1);").get_stable_summary() == "error global-race 1 2");
}

}  // namespace
}  // namespace lanewise::test
