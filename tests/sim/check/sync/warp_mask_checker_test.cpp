#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("a full member mask may name exited lanes, but not lanes that skip the collective") {
  CHECK(KernelBody{"if (t >= 40) return; out[t] = __shfl_xor_sync(~0U, t, 1);"}
            .get_stable_summary()
            .empty());
  CHECK(
      KernelBody{"if (t < 40) out[t] = __shfl_xor_sync(~0U, t, 1);"}.get_stable_summary().empty());
  const KernelBody body{
      "int v = t; if (t % 32 < 16) v = __shfl_xor_sync(SYNC, v, 1);\nout[t] = v;"};
  CHECK(body.substitute("0xffff").get_stable_summary().empty());
  CHECK(body.substitute("~0U").get_summary() == "warning warp-mask 1");
}

TEST_CASE(
    "a member mask that names lanes blocked at a barrier is reported as the deadlock's cause") {
  const KernelBody body{
      "int v = t; if (t < 16) v = __shfl_xor_sync(SYNC, v, 1);\n__syncthreads(); out[t] = v;"};
  CHECK(body.substitute("0xffff").get_stable_summary().empty());
  CHECK(body.substitute("~0U").get_summary() == "error deadlock 1 2; error warp-mask 1 2");
  CHECK(KernelBody{"if (t < 16) __syncthreads();\n__syncwarp(); out[t] = t;"}.get_summary() ==
        "error deadlock 1 2");
}

}  // namespace
}  // namespace lanewise::test
