#include <doctest/doctest.h>

#include "tests/helpers/test_kernel.hpp"
#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::sim {
namespace {

TEST_CASE("a data race message names a common block once, and different blocks with each thread") {
  const auto get_message = [](const char* source) {
    return test::KernelBody{.source = source, .block_count = 2}.get_findings().at(0).message;
  };
  CHECK(
      get_message(
          "__shared__ int s[2]; if (t == 0) out[blockIdx.x] = s[*flag]; if (t == 32) s[0] = 1;") ==
      "Data race on shared memory s[0]: write by thread 32 and read by thread 0 (block 0) with no "
      "synchronization between them.");
  CHECK(get_message("if (t == 0) { if (blockIdx.x == 0) *out = 1; else atomicAdd(out, 1); }") ==
        "Data race on global memory out[0]: atomic update by thread 0 of block 1 and write by "
        "thread 0 of block 0 with no synchronization between them.");
}

TEST_CASE("the fix for a data race is __syncwarp only if the race stays within one warp") {
  auto kernel = test::TestKernel::from_cuda(R"(__global__ void k(int* out) {
    __shared__ int s[64];
    s[threadIdx.x] = threadIdx.x;
    out[threadIdx.x] = s[(threadIdx.x + 1) % blockDim.x];
  })");
  kernel.add_zeroed_buffer(64);
  const auto suggests_call = [&](u32 thread_count, std::string_view call) {
    const Finding race = kernel.set_dimensions({}, {thread_count}).run().get_findings().at(0);
    return race.kind == FindingKind::SharedRace && race.fix.contains(call);
  };
  CHECK(suggests_call(32, "__syncwarp()"));
  CHECK(suggests_call(64, "__syncthreads()"));
  CHECK_FALSE(suggests_call(64, "__syncwarp()"));
}

TEST_CASE("the fix names the missing barrier, whichever access executes first") {
  auto kernel = test::TestKernel::from_cuda(
      R"(__global__ void k(int* out, int count, bool first, bool second) {
    __shared__ int s[64];
    #pragma unroll 1
    for (int i = 0; i < count; ++i) {
      s[threadIdx.x] = i;
      if (first) __syncthreads();
      out[threadIdx.x] += s[63 - threadIdx.x];
      if (second) __syncthreads();
    }
  })");
  kernel.set_dimensions({}, {64}).add_zeroed_buffer(64).add_scalar(2);
  for (const WarpOrder order :
       {WarpOrder::Ascending, WarpOrder::Descending, WarpOrder::RoundRobin}) {
    const auto get_fix = [&](bool has_first_barrier, bool has_second_barrier) {
      return test::TestKernel(kernel)
          .add_scalar(has_first_barrier)
          .add_scalar(has_second_barrier)
          .run({.warp_order = order})
          .get_findings()
          .at(0)
          .fix;
    };
    CHECK(get_fix(false, true) == "Put __syncthreads() between the write and the read.");
    CHECK(get_fix(true, false).starts_with("Put __syncthreads() after the read"));
  }
}

TEST_CASE("the suggested barrier position depends on the code, not on the schedule") {
  for (const auto order : {WarpOrder::Ascending, WarpOrder::Descending}) {
    const auto get_fix = [&](const char* source) {
      return test::KernelBody{.source = source, .checks = "shared-race"}
          .get_findings({.warp_order = order})
          .at(0)
          .fix;
    };
    CHECK(get_fix("__shared__ int s[64]; s[t] = t; out[t] = s[40];") ==
          "Put __syncthreads() between the write and the read.");
    CHECK(get_fix("__shared__ int s[64]; s[t] = t; __syncthreads(); out[t] = s[40]; s[t] = 1; "
                  "__syncthreads(); flag[t] = s[63 - t];")
              .starts_with("Put __syncthreads() after the read"));
  }
}

TEST_CASE("a lost update suggests an atomic, and a weak read beside an atomic suggests ordering") {
  CHECK(test::KernelBody{"out[t % 4] += t;"}.get_findings().at(0).fix.starts_with("Use an atomic"));
  CHECK(
      test::KernelBody{"if (t >= *out) atomicMax(out, t);"}.get_findings().at(0).reason.starts_with(
          "An atomic is race-free only"));
}

TEST_CASE("an update is recognized across unrolled copies and lines, but not in a scan") {
  const auto get_fix = [](const std::string& code) {
    return test::KernelBody{.source = "__shared__ int s[256]; s[t] = t; __syncthreads();" + code +
                                      "__syncthreads(); out[t] = s[t];",
                            .checks = "shared-race"}
        .get_findings()
        .at(0)
        .fix;
  };
  CHECK(get_fix("for (int i = 0; i < 4; ++i) s[(t + i * (*flag + 1)) % 64]++;")
            .starts_with("Use an atomic"));
  CHECK(
      get_fix("\nconst int old = s[t % 32];\ns[t % 32] = old + t;\n").starts_with("Use an atomic"));
  CHECK(get_fix("for (int d = *flag + 1; d < 64; d *= 2)"
                "  if (2 * d * t < 64) s[2 * d * (t + 1) - 1] += s[d * (2 * t + 1) - 1];")
            .starts_with("Put __sync"));
}

TEST_CASE("__syncwarp is not suggested for an access that also races with other warps") {
  for (const char* qualifier : {"", "volatile"}) {
    const std::vector<Finding> findings = test::KernelBody{R"(
      __shared__ SYNC int s[64];
      s[t] = t;
      for (int d = 1; d < 64; d *= 2) { const int left = t >= d ? s[t - d] : 0;
        s[t] += left; }
      out[t] = s[t];)"}
                                              .substitute(qualifier)
                                              .get_findings();
    CHECK(findings.size() > 1);
    for (const Finding& finding : findings) CHECK_FALSE(finding.fix.contains("__syncwarp"));
  }
}

}  // namespace
}  // namespace lanewise::sim
