#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("scattered global accesses are reported as uncoalesced, and misaligned ones are not") {
  const KernelBody body{"out[SYNC] = t;"};
  for (const char* index : {"t", "t + 1", "64 - t", "t / 8 * 100 + t % 8 + 1", "t ^ 5"}) {
    CAPTURE(index);
    CHECK(body.substitute(index).get_summary().empty());
  }
  CHECK(body.substitute("2 * t").get_summary() == "note uncoalesced 1");
  CHECK(body.substitute("32 * t").get_findings().at(0).message ==
        "Uncoalesced global memory access: this line's accesses transfer 64 sectors instead of 8.");
}

}  // namespace
}  // namespace lanewise::test
