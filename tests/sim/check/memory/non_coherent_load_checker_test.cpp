#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("a non-coherent load is reported only for bytes that the kernel has already written") {
  // Several blocks, so that some are block-batched.
  const KernelBody body{.source = R"(
    int* row = out + 256 * blockIdx.x; const int first = __ldg(row + t); __syncthreads();
    row[t] = first + 1; __syncthreads();
    row[128 + t] = __ldg(row + SYNC);)",
                        .block_count = 8};
  CHECK(body.substitute("64 + t").get_stable_summary().empty());
  CHECK(body.substitute("(blockIdx.x == 5 ? 63 - t : 64 + t)").get_stable_summary() ==
        "error non-coherent-load 2 3");
}

TEST_CASE("a fence does not make another block's write visible to a non-coherent load") {
  const KernelBody body{.source = R"(
    out[blockIdx.x] = 1; __threadfence();
    if (atomicAdd(flag, 1) == 1) { __threadfence(); out[2] = SYNC(out + 1 - blockIdx.x); })",
                        .threads_per_block = 1,
                        .block_count = 2};
  CHECK(body.substitute("__ldcg").get_stable_summary().empty());
  CHECK(body.substitute("__ldg").get_stable_summary() == "error non-coherent-load 1 2");
}

}  // namespace
}  // namespace lanewise::test
