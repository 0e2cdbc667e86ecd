#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("divergence is reported only if many instructions run with few active lanes") {
  const KernelBody body{R"(
    int x = out[t]; const int count = *flag + 200;
    if (SYNC)
      for (int i = 0; i < count; ++i) x = x * x + i;
    out[t] = x;)"};
  for (const char* unreported_condition : {"t < 32", "t < 40", "t != 7"}) {
    CAPTURE(unreported_condition);
    CHECK(body.substitute(unreported_condition).get_summary().empty());
  }
  CHECK(body.substitute("t == 0").get_summary() == "note divergence 2");
  const sim::Finding note = body.substitute("t % 4 == 0").get_findings().at(0);
  CHECK(note.message.ends_with("run with 8.0 of 32 lanes active on average."));
  CHECK(note.occurrence_count == 2);
}

TEST_CASE("a short leader-only branch is not reported as divergence, for any block count") {
  CHECK(KernelBody{.source = "if (t == 0) out[blockIdx.x] = flag[0] * flag[1] / (flag[2] + 1);",
                   .threads_per_block = 32,
                   .block_count = 200}
            .get_summary()
            .empty());
}

}  // namespace
}  // namespace lanewise::test
