#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE(
    "a divergent warp at a barrier is an error, and warps at different barriers are a warning") {
  const KernelBody body{R"(
    if (t < SYNC) { out[t] = 1; __syncthreads(); out[t + 64] = 2; }
    else { flag[t] = 3; asm volatile("bar.sync 0;" ::: "memory"); atomicAdd(out + 200, 1); })"};
  CHECK(body.substitute("16").get_summary().starts_with("error barrier-divergence 1 2"));
  CHECK(body.substitute("32").get_stable_summary() == "warning barrier-divergence 1 2");
  CHECK(body.substitute("64").get_stable_summary().empty());
}

TEST_CASE("warps that pass different thread counts to a named barrier are reported") {
  const KernelBody body{R"(
    if (t < 32) asm volatile("bar.arrive 1, SYNC;");
    else asm volatile("bar.sync 1, 64;");)"};
  CHECK(body.substitute("64").get_stable_summary().empty());
  CHECK(body.substitute("96").get_first_message() ==
        "Invalid barrier: warps of block 0 specify different thread counts for barrier 1, 96 and "
        "64.");
}

}  // namespace
}  // namespace lanewise::test
