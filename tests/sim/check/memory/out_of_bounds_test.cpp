#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("an out-of-bounds finding names the array, the index and the size") {
  const KernelBody global_overrun{.source = "out[t] = flag[t + 3];", .checks = "none"};
  CHECK(global_overrun.get_first_message() ==
        "Out-of-bounds read of flag[64] by thread 61: flag has 64 elements (256 bytes).");
  CHECK(KernelBody{"out[t] = flag[t - 1];"}.get_first_message() ==
        "Out-of-bounds read of flag[-1] by thread 0: flag has 64 elements (256 bytes).");
  CHECK(KernelBody{R"(
    __shared__ int a[60], b[64];
    a[t] = t; __syncthreads(); b[t] = t; __syncthreads();
    out[t] = a[t / 2] + b[63 - t];)"}
            .get_first_message() ==
        "Out-of-bounds write to a[60] by thread 60: a has 60 elements (240 bytes).");
}

TEST_CASE("an out-of-bounds finding reports a launch with too little dynamic shared memory") {
  KernelBody body{"extern __shared__ int s[];\ns[t] = t; __syncthreads(); out[t] = s[63 - t];"};
  CHECK(body.get_first_message() ==
        "Out-of-bounds write to s[0] by thread 0: the launch has no dynamic shared memory.");
  body.dynamic_shared_bytes = 64;
  CHECK(body.get_first_message() ==
        "Out-of-bounds write to s[16] by thread 16: the launch has only 64 bytes of dynamic shared "
        "memory.");
  body.dynamic_shared_bytes = 256;
  CHECK(body.get_stable_summary().empty());
}

TEST_CASE("a wild pointer is reported as a null pointer or as freed memory") {
  CHECK(KernelBody{"out[t] = **(int**)flag;"}.get_first_message().ends_with(
      "at or near a null pointer."));
  CHECK(KernelBody{"int* p = (int*)malloc(4); free(p); out[t] = *(volatile int*)p;"}
            .get_first_message()
            .ends_with("in memory that has been freed."));
}

}  // namespace
}  // namespace lanewise::test
