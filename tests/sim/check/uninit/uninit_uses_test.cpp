#include <doctest/doctest.h>

#include "tests/helpers/test_kernel.hpp"
#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("arithmetic on a variable that is never initialized is reported") {
  const KernelBody body{.source = R"(
    float sum SYNC;
    for (int i = 0; i < *flag + 5; ++i) sum += flag[i];
    out[t] = __float_as_int(sum);)",
                        .block_count = 4,
                        .checks = "uninit-read"};
  CHECK(body.substitute("= 0").get_summary().empty());
  CHECK(body.substitute("").get_summary() == "error uninit-read 2 3");
}

TEST_CASE("a variable that is initialized on every path that uses it is not reported") {
  const KernelBody body{R"(
    float previous, sum = 0;
    for (int i = 0; i < *flag + 5; ++i) { if (i > flag[1]) sum += previous; previous = flag[i] * 3.0f; }
    out[t] = sum;)"};
  CHECK(body.get_summary().empty());
  CHECK_FALSE(body.make_launch().program->has_undefined_operands);
}

TEST_CASE("printf uses the arguments that its format consumes") {
  const KernelBody body{.source = R"(
    __shared__ int s[64]; if (t < 63) s[t] = t; __syncthreads();
    if (t == 0) printf("%d %f\n", s[SYNC + *flag], 1.0);)",
                        .checks = "uninit-read"};
  CHECK(body.substitute("62").get_summary().empty());
  CHECK(body.substitute("63").get_first_message() ==
        "Uninitialized read of shared memory s[63]: thread 0 reads it before any write, and the "
        "value is printed.");
}

TEST_CASE("bytes that are copied through global memory stay uninitialized, also after the launch") {
  constexpr u32 kPairCount = 64 * 256;
  for (const u32 thread_count : {1U, 4U}) {
    CAPTURE(thread_count);
    sim::Launch launch = TestKernel::from_cuda(R"(
      __global__ void k(int2* out, int* use) {
        __shared__ int2 s[256];
        const int t = threadIdx.x, i = blockIdx.x * 256 + t;
        s[t].x = t;
        if (i % 3 != 0) s[t].y = t;
        __syncthreads();
        out[i] = s[t];
        __syncthreads();
        if (i == 5) out[3].y = 1;
        if (i == 7) *use = out[6].y + 1;
      })")
                             .set_dimensions({kPairCount / 256}, {256})
                             .add_zeroed_buffer(2 * kPairCount)
                             .add_zeroed_buffer(1)
                             .launch;
    sim::Simulation simulation(launch, {}, sim::EnabledChecks::parse("uninit-read"));
    simulation.run(~u64{0},
                   {.thread_count = thread_count, .min_parallel_steps = 1, .task_steps = 512});
    CHECK(simulation.get_findings().size() == 1);
    const sim::ByteSet& uninitialized =
        simulation.get_machine().get_memory().get_allocations().at(0).get_uninitialized_bytes();
    REQUIRE_FALSE(uninitialized.empty());
    u32 mismatch_count = 0;
    for (u32 index = 0; index < kPairCount; ++index)
      mismatch_count +=
          uninitialized.get_bits(8 * index, 8) != (index % 3 == 0 && index != 3 ? 0xf0U : 0U) ? 1
                                                                                              : 0;
    CHECK(mismatch_count == 0);
  }
}

}  // namespace
}  // namespace lanewise::test
