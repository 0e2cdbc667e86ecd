#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

/// Source line 1 of a kernel: initializes an mbarrier that expects `arrival_count` arrivals.
std::string make_mbarrier_prologue(int arrival_count) {
  return "__shared__ alignas(16) int s[64]; __shared__ unsigned long bar;const unsigned to = "
         "__cvta_generic_to_shared(s), at = __cvta_generic_to_shared(&bar);auto wait = [&] { asm "
         "volatile(\"{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra L; "
         "}\" :: \"r\"(at) : \"memory\"); };if (t == 0) asm volatile(\"mbarrier.init.shared.b64 "
         "[%0], " +
         std::to_string(arrival_count) + ";\" :: \"r\"(at)); __syncthreads();";
}

TEST_CASE("accessing a bulk copy's memory is a hazard unless an mbarrier wait happens-before it") {
  const KernelBody body{make_mbarrier_prologue(1) + R"(
    if (t == 0) asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%2], 256; cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];" :: "r"(to), "l"(flag), "r"(at) : "memory");
    SYNC)"};
  for (const char* correct_code : {"wait(); out[t] = s[t]; flag[t] = 1;",
                                   "if (t == 40) wait(); __syncthreads(); out[t] = s[t];",
                                   "if (t % 32 == 0) wait(); __syncwarp(); out[t] = s[t];"}) {
    CHECK(body.substitute(correct_code).get_stable_summary().empty());
  }
  for (const char* hazardous_code :
       {"if (t == 0) *out = s[5]; wait();", "__syncthreads(); out[t] = s[t];",
        "__syncthreads(); if (t < 32) wait(); out[t] = s[t];",
        "__syncthreads(); flag[t] = 1; wait();"}) {
    CHECK(body.substitute(hazardous_code).get_stable_summary() == "error async-hazard 2 3");
  }
  CHECK(body.substitute("if (t == 0) flag[5] = 1;").get_findings().at(0).message ==
        "Asynchronous copy hazard: thread 0 writes flag[5] while a copy from it is in flight.");
}

TEST_CASE("a copy tracked by an mbarrier is in flight until a wait, even for the issuing thread") {
  const KernelBody body{make_mbarrier_prologue(64) + R"(
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.mbarrier.arrive.noinc.shared.b64 [%2];" :: "r"(to + 4 * t), "l"(flag + t), "r"(at) : "memory");
    SYNC out[t] = s[t];)"};
  CHECK(body.substitute("wait();").get_stable_summary().empty());
  CHECK(body.substitute(R"(asm volatile("cp.async.wait_all;" ::: "memory");)")
            .get_stable_summary()
            .empty());
  CHECK(body.substitute("").get_stable_summary() == "error async-hazard 2 3");
  CHECK(body.substitute("").get_findings().at(0).fix.starts_with("Wait on bar before"));
}

TEST_CASE("wait_group completes a copy tracked by an mbarrier only if it covers the copy's group") {
  const KernelBody body{make_mbarrier_prologue(64) + R"(
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.mbarrier.arrive.noinc.shared.b64 [%2];" :: "r"(to + 4 * t), "l"(flag + t), "r"(at) : "memory");
    asm volatile("SYNC" ::: "memory"); out[t] = s[t];)"};
  CHECK(body.substitute("cp.async.commit_group; cp.async.wait_group 0;")
            .get_stable_summary()
            .empty());
  for (const char* hazardous_code :
       {"cp.async.wait_group 0;", "cp.async.commit_group; cp.async.wait_group 1;"})
    CHECK(body.substitute(hazardous_code).get_stable_summary() == "error async-hazard 2 3");
}

TEST_CASE(
    "wait_group.read frees a bulk store's source, and only a full wait frees its destination") {
  const auto get_summary = [](const std::string& wait_suffix, const std::string& access_code) {
    return KernelBody{R"(
      __shared__ alignas(16) int s[64]; s[t] = t; __syncthreads();
      if (t == 0) asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256; cp.async.bulk.commit_group; cp.async.bulk.wait_groupSYNC;" :: "l"(out), "r"((unsigned)__cvta_generic_to_shared(s)) : "memory");
      __syncthreads(); )" +
                      access_code}
        .substitute(wait_suffix)
        .get_stable_summary();
  };
  CHECK(get_summary(".read 0", "s[t] = 0;").empty());
  CHECK(get_summary(".read 1", "s[t] = 0;") == "error async-hazard 2 3");
  CHECK(get_summary(".read 0", "flag[t] = out[t];") == "error async-hazard 2 3");
  CHECK(get_summary(" 0", "flag[t] = out[t];").empty());
}

TEST_CASE("overwriting the source of a cp.async before its wait is an async hazard") {
  const KernelBody body{R"(
    __shared__ int s[64]; const unsigned to = __cvta_generic_to_shared(&s[t]);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(to), "l"(out + t) : "memory");
    out[t + SYNC] = 1;
    asm volatile("cp.async.wait_all;" ::: "memory"); out[t] = s[t];)"};
  CHECK(body.substitute("64").get_stable_summary().empty());
  CHECK(body.substitute("0").get_stable_summary() == "error async-hazard 2 3");
}

}  // namespace
}  // namespace lanewise::test
