#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

/// Two clusters of two blocks.
KernelBody make_clustered_body(const char* source) {
  return {.source = source, .threads_per_block = 1, .block_count = 4, .blocks_per_cluster = 2};
}

TEST_CASE("an atomic at cluster scope races only with other clusters") {
  const KernelBody body = make_clustered_body(
      R"(asm volatile("red.relaxed.cluster.add.s32 [%0], 1;" :: "l"(out + SYNC) : "memory");)");
  CHECK(body.substitute("blockIdx.x / 2").get_stable_summary().empty());
  CHECK(body.substitute("blockIdx.x % 2").get_stable_summary() == "error global-race 1");
  CHECK(body.substitute("0").get_findings().at(0).reason.starts_with(
      "The accesses are in different clusters"));
}

TEST_CASE("a fence at cluster scope orders accesses only within the cluster") {
  const KernelBody body = make_clustered_body(R"(
    if (blockIdx.x == 0) { *out = 1; asm volatile("fence.acq_rel.cluster;" ::: "memory"); atomicExch(flag, 1); }
    if (blockIdx.x == SYNC) { while (atomicAdd(flag, 0) == 0) {} __threadfence(); out[1] = *out; })");
  CHECK(body.substitute("1").get_stable_summary().empty());
  CHECK(body.substitute("2").get_stable_summary() == "error global-race 1 2");
}

TEST_CASE("an acquire at cluster scope does not synchronize with another cluster") {
  const KernelBody body = make_clustered_body(R"(
    if (blockIdx.x == 0) { *out = 1; __threadfence(); atomicExch(flag, 1); }
    if (blockIdx.x != SYNC) return;
    while (atomicAdd(flag, 0) == 0) {} asm volatile("fence.acq_rel.cluster;" ::: "memory"); out[1] = *out;)");
  CHECK(body.substitute("1").get_stable_summary().empty());
  CHECK(body.substitute("3").get_stable_summary() == "error global-race 1 3");
}

TEST_CASE("a cluster barrier orders only the blocks of its cluster") {
  const KernelBody body = make_clustered_body(R"(
    out[blockIdx.x] = 1; asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    flag[blockIdx.x] = out[blockIdx.x ^ SYNC];)");
  CHECK(body.substitute("1").get_stable_summary().empty());
  CHECK(body.substitute("2").get_stable_summary() == "error global-race 1 2");
}

TEST_CASE("writes of the same value to a cluster's shared memory are only a note") {
  KernelBody body = make_clustered_body(
      "__shared__ int s[32];\ns[t % 32] = SYNC; __syncthreads(); out[64 * blockIdx.x + t] = s[t % "
      "32];");
  body.threads_per_block = 64;
  CHECK(body.substitute("t % 32 + 1").get_stable_summary() == "note shared-race 2");
  CHECK(body.substitute("t").get_stable_summary() == "error shared-race 2");

  const KernelBody remote_body = make_clustered_body(R"(
    __shared__ int s; auto sync = [] { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }; sync();
    *(int*)__cluster_map_shared_rank(&s, 0) = SYNC;
    sync(); if (blockIdx.x % 2 == 0) out[blockIdx.x] = s;)");
  CHECK(remote_body.substitute("7").get_stable_summary() == "note shared-race 2");
  CHECK(remote_body.substitute("blockIdx.x + 7").get_stable_summary() == "error shared-race 2");
}

}  // namespace
}  // namespace lanewise::test
