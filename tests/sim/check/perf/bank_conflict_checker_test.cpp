#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("a bank conflict finding reports the wavefront totals of its source line") {
  const KernelBody body{.source = R"(
    __shared__ int tile[32][SYNC];
    tile[t][0] = t; tile[t][1] = t; __syncwarp();
    out[t] = tile[1][t % 2];)",
                        .threads_per_block = 32};
  CHECK(body.substitute("33").get_summary().empty());
  CHECK(body.substitute("64").get_summary() == "note bank-conflict 2");
  CHECK(body.substitute("64").get_findings().at(0).message ==
        "Shared memory bank conflict: this line's accesses take 64 wavefronts instead of 2.");
}

}  // namespace
}  // namespace lanewise::test
