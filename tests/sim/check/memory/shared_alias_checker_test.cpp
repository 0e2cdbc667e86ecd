#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("aliased extern shared arrays are a warning only if one reads the other's data") {
  const KernelBody body{.source = R"(
    extern __shared__ int a[], b[];
    a[t] = t; __syncthreads(); out[t] = a[63 - t]; __syncthreads();
    SYNC;)",
                        .dynamic_shared_bytes = 512};
  CHECK(body.substitute("b[64 + t] = -t; __syncthreads(); flag[t] = a[t] + b[127 - t]")
            .get_stable_summary()
            .empty());
  CHECK(body.substitute("b[t] = -t; __syncthreads(); flag[t] = b[63 - t]").get_stable_summary() ==
        "note shared-alias 2 3");
  const KernelBody clobbered = body.substitute("b[t] = -t; __syncthreads(); flag[t] = a[63 - t]");
  CHECK(clobbered.get_stable_summary() == "warning shared-alias 3");
  CHECK(clobbered.get_findings({.warp_order = sim::WarpOrder::RoundRobin}).at(0).message ==
        "Shared memory aliasing: b and a are the same memory, so a[63] reads the value written to "
        "b[63].");
}

}  // namespace
}  // namespace lanewise::test
