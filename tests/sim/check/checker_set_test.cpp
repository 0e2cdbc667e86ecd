#include <memory>

#include <doctest/doctest.h>

#include "support/input_error.hpp"
#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("only the enabled checks report findings") {
  KernelBody body{"volatile __shared__ int s[128];\ns[2 * t] = t;\n*out = t + s[2 * t ^ 2];"};
  CHECK(body.get_summary() ==
        "error global-race 3; note bank-conflict 2; note bank-conflict 3; warning "
        "lockstep-reliance 2 3");
  body.checks = " Lockstep-Reliance, shared-race";
  CHECK(body.get_summary() == "warning lockstep-reliance 2 3");
  body.checks = "shared-race";
  CHECK(body.get_summary().empty());
  CHECK(sim::EnabledChecks::parse("none").kinds.empty());
  for (const char* invalid_list : {"", "races", "shared-race,", "all,none"}) {
    CHECK_THROWS_AS(sim::EnabledChecks::parse(invalid_list), InputError);
  }
}

TEST_CASE("a snapshot of the checkers continues independently and gives the same findings") {
  const KernelBody body{.source = "out[t + blockIdx.x] += t;\n__syncthreads();\nflag[t] = out[t];",
                        .block_count = 3};
  sim::Simulation original(body.make_launch());
  original.run(20);
  sim::Simulation snapshot = original;
  original.run();
  CHECK(snapshot.get_findings().size() < original.get_findings().size());
  snapshot.run();
  REQUIRE(snapshot.get_findings().size() == original.get_findings().size());
  for (std::size_t index = 0; index < snapshot.get_findings().size(); ++index) {
    CHECK(snapshot.get_findings()[index].message == original.get_findings()[index].message);
    CHECK(snapshot.get_findings()[index].occurrence_count ==
          original.get_findings()[index].occurrence_count);
    CHECK(snapshot.get_findings()[index].step == original.get_findings()[index].step);
  }
}

TEST_CASE(
    "a checker that depends on another works alone, and in a snapshot that outlives its original") {
  const KernelBody body{R"(
    __shared__ alignas(16) int s[64]; s[t] = t; __syncthreads();
    if (t == 0) asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256; cp.async.bulk.commit_group; cp.async.bulk.wait_group.read SYNC;" :: "l"(out), "r"((unsigned)__cvta_generic_to_shared(s)) : "memory");
    __syncthreads(); s[t] = 0;)"};
  const auto count_hazards = [&](const char* pending_group_count) {
    auto original = std::make_unique<sim::Simulation>(
        body.substitute(pending_group_count).make_launch(), sim::Schedule{},
        sim::EnabledChecks::parse("async-hazard"));
    original->run(5);
    sim::Simulation snapshot = *original;
    original.reset();
    snapshot.run();
    return snapshot.get_findings().size();
  };
  CHECK(count_hazards("0") == 0);
  CHECK(count_hazards("1") == 1);
}

}  // namespace
}  // namespace lanewise::test
