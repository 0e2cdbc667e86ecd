#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("reading the destination of a cp.async before its wait is an async hazard") {
  const KernelBody body{R"(
    __shared__ int s[64]; const unsigned to = __cvta_generic_to_shared(&s[t]);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(to), "l"(flag + t) : "memory");
    asm volatile("SYNC" ::: "memory"); __syncthreads();
    out[t] = s[63 - t];)"};
  CHECK(body.substitute("cp.async.wait_all;").get_stable_summary().empty());
  CHECK(body.substitute("cp.async.commit_group; cp.async.wait_group 0;")
            .get_stable_summary()
            .empty());
  CHECK(body.substitute("cp.async.commit_group; cp.async.wait_group 1;").get_stable_summary() ==
        "error async-hazard 2 3 4");

  const KernelBody uncommitted = body.substitute("cp.async.wait_group 0;");
  CHECK(uncommitted.get_stable_summary() == "error async-hazard 2 4");
  CHECK(uncommitted.get_findings().at(0).fix.starts_with("Commit the copy"));
}

TEST_CASE("a hazard cites the wait whose count is too large, and gives the count at that wait") {
  const KernelBody body{R"(
    __shared__ int s[64]; const unsigned to = __cvta_generic_to_shared(&s[t]);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group; cp.async.commit_group;" :: "r"(to), "l"(flag + t) : "memory");
    asm volatile("cp.async.wait_group SYNC;" ::: "memory"); __syncthreads();
    asm volatile("cp.async.commit_group; cp.async.wait_group 5;" ::: "memory");
    out[t] = s[63 - t];)"};
  CHECK(body.substitute("1").get_stable_summary().empty());
  CHECK(body.substitute("2").get_stable_summary() == "error async-hazard 2 3 5");
  CHECK(body.substitute("2").get_findings().at(0).fix.ends_with(
      "use cp.async.wait_group 1 or __pipeline_wait_prior(1)."));
}

TEST_CASE(
    "writing the destination of an in-flight cp.async is an async hazard, even in the issuing "
    "thread") {
  const KernelBody body{R"(
    __shared__ int s[128]; const unsigned to = __cvta_generic_to_shared(&s[t]);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(to), "l"(flag + t) : "memory");
    s[t + SYNC] = 1;
    asm volatile("cp.async.wait_all;" ::: "memory"); out[t] = s[t];)"};
  CHECK(body.substitute("64").get_stable_summary().empty());
  CHECK(body.substitute("0").get_stable_summary() == "error async-hazard 2 3");
}

}  // namespace
}  // namespace lanewise::test
