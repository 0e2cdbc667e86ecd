#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("an ignore comment on either source line suppresses the kinds that it names") {
  const KernelBody body{"__shared__ int s[64]; s[t] = t;\nout[t] = s[63 - t]; SYNC"};
  for (const char* comment :
       {"// lanewise: ignore shared-race", "/* Lanewise:ignore global-race, Shared-Race */",
        "// lanewise: ignore shared-race (any value will do)\r"}) {
    CAPTURE(comment);
    CHECK(body.substitute(comment).get_summary().empty());
  }
  for (const char* comment : {"// lanewise: ignore global-race", "// ignore shared-race",
                              "// lanewise: ignore global-race but not shared-race"}) {
    CAPTURE(comment);
    CHECK(body.substitute(comment).get_summary() == "error shared-race 1 2");
  }
  CHECK(KernelBody{"__trap(); // lanewise: ignore trap"}.get_summary() == "error trap 1");
}

}  // namespace
}  // namespace lanewise::test
