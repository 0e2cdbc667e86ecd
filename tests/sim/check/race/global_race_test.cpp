#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("data races on global memory are reported between lanes, warps and blocks") {
  const KernelBody body{.source = "int* own = out + blockIdx.x * 64;\nown[t] = t + 1;\nSYNC;",
                        .block_count = 2};
  const std::string assignment_prefix = "own[1024 + t] = ";
  CHECK(body.substitute(assignment_prefix + "own[t ^ 1]").get_stable_summary() ==
        "error global-race 2 3");
  CHECK(body.substitute("__syncwarp();" + assignment_prefix + "own[t ^ 1]")
            .get_stable_summary()
            .empty());
  CHECK(body.substitute("__syncwarp();" + assignment_prefix + "own[t ^ 32]").get_stable_summary() ==
        "error global-race 2 3");
  CHECK(body.substitute("__syncthreads();" + assignment_prefix + "own[t ^ 32]")
            .get_stable_summary()
            .empty());
  CHECK(body.substitute("__syncthreads();" + assignment_prefix + "out[t]").get_stable_summary() ==
        "error global-race 2 3");
}

TEST_CASE(
    "the last block needs a fence after its ticket increment, and may then reset the counter") {
  const KernelBody body{.source = R"(
    if (t != 0) return;
    out[blockIdx.x] = blockIdx.x + 1;
    __threadfence();
    if (atomicAdd(flag, 1) != gridDim.x - 1) return;
    SYNC; int total = 0;
    for (int b = 0; b < gridDim.x; ++b) total += out[b];
    flag[1] = total; *flag = 0;)",
                        .threads_per_block = 32,
                        .block_count = 300};
  CHECK(body.substitute("__threadfence()").get_stable_summary().empty());
  CHECK(body.substitute("__threadfence_block()").get_stable_summary() == "error global-race 2 6");
  CHECK(body.substitute("").get_findings().at(0).fix.starts_with(
      "Put __threadfence() after the read"));
}

TEST_CASE("only the thread with the last ticket may reset the counter") {
  const KernelBody body{.source = "if (atomicAdd(flag, 1) == SYNC)\n*flag = 0;", .block_count = 2};
  CHECK(body.substitute("127").get_stable_summary().empty());
  CHECK(body.substitute("126").get_summary() == "error global-race 1 2");
}

TEST_CASE("one thread may release for its whole block after a barrier") {
  const KernelBody body{.source = R"(
    __shared__ bool last;
    out[blockIdx.x * 64 + t] = t + 1;
    SYNC;
    if (t == 0) last = atomicAdd(flag, 1) == gridDim.x - 1;
    __syncthreads(); if (!last) return; __threadfence(); int total = 0;
    for (int b = 0; b < gridDim.x; ++b) total += out[b * 64 + t];
    out[2048 + t] = total;)",
                        .block_count = 5};
  CHECK(body.substitute("__threadfence(); __syncthreads()").get_stable_summary().empty());
  CHECK(
      body.substitute("__syncthreads(); if (t == 0) __threadfence()").get_stable_summary().empty());
  CHECK(body.substitute("__threadfence()").get_stable_summary() == "error global-race 2 6");
  CHECK(body.substitute("__syncthreads()").get_stable_summary() == "error global-race 2 6");
}

TEST_CASE("a release and an acquire synchronize only if each is in the other's scope") {
  const KernelBody body{.source = R"(
    int seen = 0;
    if (blockIdx.x == 1) { out[0] = 5; asm volatile("st.release.SYNC.u32 [%0], 1;" :: "l"(flag) : "memory"); return; }
    while (!seen) asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(flag) : "memory");
    out[1] = out[0];)",
                        .threads_per_block = 1,
                        .block_count = 2};
  CHECK(body.substitute("gpu").get_stable_summary().empty());
  CHECK(body.substitute("cta").get_stable_summary() ==
        "error global-race 2 3; error global-race 2 4");
}

TEST_CASE("cluster scope includes another block only if the launch has clusters") {
  sim::Launch launch =
      KernelBody{.source = R"(asm volatile("red.relaxed.cluster.add.u32 [%0], 1;" :: "l"(flag));)",
                 .block_count = 2}
          .make_launch();
  for (const u32 blocks_per_cluster : {1U, 2U}) {
    launch.cluster = sim::Dim3{blocks_per_cluster};
    sim::Simulation simulation(launch);
    simulation.run();
    CHECK(simulation.get_findings().size() == (blocks_per_cluster == 1 ? 1 : 0));
  }
}

TEST_CASE("atomics race only with out-of-scope atomics or with weak accesses") {
  const KernelBody body{.source = "SYNC(flag + t % 4, 1);", .block_count = 12};
  CHECK(body.substitute("atomicAdd").get_stable_summary().empty());
  CHECK(body.substitute("atomicAdd_block").get_stable_summary() == "error global-race 1");
  CHECK(KernelBody{.source = "if (t == 0 && blockIdx.x == 0) *flag = 0;\natomicAdd(flag, 1);",
                   .block_count = 2}
            .get_stable_summary() == "error global-race 1 2");
}

TEST_CASE("a write races with the reads of blocks that exited much earlier") {
  const KernelBody body{.source = R"(
    if (blockIdx.x < 900) out[blockIdx.x] = flag[0];
    if (blockIdx.x == 999) flag[SYNC] = 1;)",
                        .threads_per_block = 1,
                        .block_count = 1000};
  CHECK(body.substitute("0").get_summary() == "error global-race 1 2");
  CHECK(body.substitute("1").get_summary().empty());
}

}  // namespace
}  // namespace lanewise::test
