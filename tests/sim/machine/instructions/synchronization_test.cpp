#include <doctest/doctest.h>

#include "tests/helpers/test_kernel.hpp"

namespace lanewise::sim {
namespace {

using test::generate_vector;
using test::TestKernel;

/// Runs `body`, which sets `r` from the thread index `t`, under four policies, and checks that each
/// thread's `r` equals `expected(t)`.
template <class Expected>
void check_thread_results(u32 thread_count, const std::string& body, Expected expected) {
  auto kernel = TestKernel::from_cuda(
      "__global__ void k(int* out) { __shared__ int s[128]; int t = threadIdx.x, r = 0;\n" + body +
      "\nout[t] = r; }");
  kernel.set_dimensions({}, {thread_count}).add_zeroed_buffer(thread_count);
  for (const auto policy :
       {Policy::Independent, Policy::Lockstep, Policy::Random, Policy::Serial}) {
    INFO(body, " under ", kPolicyNames[static_cast<u32>(policy)]);
    const Simulation simulation = kernel.run({.policy = policy});
    CHECK(simulation.get_machine().get_status() == LaunchStatus::Finished);
    CHECK(kernel.read_buffer(simulation) ==
          generate_vector(static_cast<int>(thread_count), expected));
    CHECK(!std::ranges::contains(simulation.get_findings(), Severity::Error, &Finding::severity));
  }
}

bool has_finding(FindingKind kind, const std::string& body) {
  auto kernel =
      TestKernel::from_cuda("__global__ void k(int* out) { int t = threadIdx.x;\n" + body + "\n}");
  return std::ranges::contains(
      kernel.set_dimensions({}, {64}).add_zeroed_buffer(128).run().get_findings(), kind,
      &Finding::kind);
}

TEST_CASE("shuffles honor their mode and width") {
  check_thread_results(32, "r = __shfl_sync(~0u, t, 11, 8);", [](int t) { return t / 8 * 8 + 3; });
  check_thread_results(32, "r = __shfl_up_sync(~0u, t, 3, 16);",
                       [](int t) { return t % 16 < 3 ? t : t - 3; });
  check_thread_results(32, "r = __shfl_down_sync(~0u, t, 5);",
                       [](int t) { return t > 26 ? t : t + 5; });
  check_thread_results(32, "r = __shfl_xor_sync(~0u, t, 4, 4);", [](int t) { return t & ~4; });
}

TEST_CASE("a shuffle from a lane that was never launched returns zero") {
  auto kernel = TestKernel::from_cuda(
      "__global__ void k(int* out) { out[threadIdx.x] = __shfl_down_sync(~0u, 9, 2); }");
  CHECK(kernel.read_buffer(kernel.set_dimensions({}, {4}).add_zeroed_buffer(4).run()) ==
        std::vector{9, 9, 0, 0});
}

TEST_CASE("votes, matches and reductions operate on the lanes of their member mask") {
  check_thread_results(32, "r = __ballot_sync(0xffu << (t & 24), t % 2);",
                       [](int t) { return static_cast<int>(0xaaU << (t & 24)); });
  check_thread_results(
      32,
      "r = __all_sync(~0u, t < 31) + 2 * __any_sync(~0u, t == 4) + 4 * __uni_sync(~0u, t > 40);",
      [](int /*t*/) { return 6; });
  check_thread_results(32, "r = __match_any_sync(~0u, (long long)(t / 4) << 40);",
                       [](int t) { return static_cast<int>(0xfU << (t & 28)); });
  check_thread_results(32,
                       "int same; r = __match_all_sync(0xffffu << (t & 16), t / 20, &same) + same;",
                       [](int t) { return t < 16 ? 0x10000 : 0; });
  check_thread_results(32, "r = __reduce_add_sync(~0u, t) + __reduce_min_sync(~0u, t - 9);",
                       [](int /*t*/) { return 496 - 9; });
}

TEST_CASE("a collective synchronizes lanes that are at different instructions") {
  check_thread_results(32,
                       "if (t % 2) { s[t] = 1; r = __shfl_xor_sync(~0u, t * 10, 1); }"
                       "else { r = __shfl_xor_sync(~0u, -t, 1) + 1; s[t] = r; }",
                       [](int t) { return t % 2 == 1 ? 1 - t : (t + 1) * 10 + 1; });
}

TEST_CASE("barriers order warps, reduce predicates and do not wait for exited threads") {
  check_thread_results(96, "s[t] = t; __syncthreads(); r = s[95 - t];",
                       [](int t) { return 95 - t; });
  check_thread_results(
      70,
      "r = __syncthreads_count(t % 7 == 0) + 100 * __syncthreads_or(t == 69) + 1000 * "
      "__syncthreads_and(t);",
      [](int /*t*/) { return 110; });
  check_thread_results(96, "if (t >= 40) return; s[t] = t; __syncthreads(); r = s[39 - t];",
                       [](int t) { return t < 40 ? 39 - t : 0; });
}

TEST_CASE("bar.arrive on a named barrier does not block the producer") {
  check_thread_results(96, R"(
    if (t < 32) { s[t] = t + 1; asm volatile("bar.arrive 1, 64;" ::: "memory"); }
    else if (t < 64) { asm volatile("bar.sync 1, 64;" ::: "memory"); r = s[t - 32]; })",
                       [](int t) { return t / 32 == 1 ? t - 31 : 0; });
}

TEST_CASE("divergence at an aligned barrier is reported, and an early return is not") {
  constexpr auto kDivergence = FindingKind::BarrierDivergence;
  CHECK(has_finding(kDivergence, "if (t < 16) __syncthreads();\nout[t] = t;"));
  CHECK(has_finding(
      kDivergence,
      "if (t % 2) { out[t] = 1;\n__syncthreads(); }\nelse { __syncthreads();\nout[t + 64] = 2; }"));
  CHECK_FALSE(has_finding(kDivergence, "if (t >= 16) return;\n__syncthreads();\nout[t] = t;"));
  CHECK_FALSE(has_finding(
      kDivergence, "if (t >= 16) {\nout[t] = -1;\nreturn; }\n__syncthreads();\nout[t] = out[64];"));
}

TEST_CASE("waiting for threads that never arrive is reported as a deadlock") {
  CHECK(has_finding(FindingKind::Deadlock, R"(asm volatile("bar.sync 1, 96;");)"));
  CHECK(has_finding(FindingKind::Deadlock, "if (t < 16) __syncwarp(); else __syncthreads();"));
  CHECK(has_finding(FindingKind::Deadlock, "while (*(volatile int*)out == 0) {}"));
}

}  // namespace
}  // namespace lanewise::sim
