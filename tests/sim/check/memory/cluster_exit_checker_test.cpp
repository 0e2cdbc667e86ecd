#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("an access to a cluster peer is reported unless the peer waits for it before exiting") {
  for (const char* reader : {"0", "1"}) {
    CAPTURE(reader);
    const KernelBody body{.source = std::string(R"(
      __shared__ int s[2]; if (t == 0) s[0] = s[1] = 0; __cluster_barrier_arrive(); __cluster_barrier_wait(); const bool is_reader = blockIdx.x == )") +
                                    reader + R"(;
      int* peer = (int*)__cluster_map_shared_rank(s, 1 - blockIdx.x); if (is_reader && t == 0) *out = *peer;
      SYNC;)",
                          .block_count = 2,
                          .blocks_per_cluster = 2};
    for (const char* correct_code :
         {"__cluster_barrier_arrive(); __cluster_barrier_wait()",
          "__cluster_barrier_arrive_relaxed(); __cluster_barrier_wait()",
          "if (t == 0 && is_reader) atomicExch(peer + 1, 1); if (t == 0 && !is_reader) while "
          "(atomicAdd(s + 1, 0) == 0) {}",
          "if (t == 0 && is_reader) { __threadfence(); atomicExch(flag, 1); } if (t == 40 && "
          "!is_reader) { while (atomicAdd(flag, 0) == 0) {} __threadfence(); }"}) {
      CAPTURE(correct_code);
      CHECK(body.substitute(correct_code).get_stable_summary().empty());
    }
    for (const char* faulty_code : {"", "__syncthreads()", "__cluster_barrier_arrive()"}) {
      CAPTURE(faulty_code);
      CHECK(body.substitute(faulty_code).get_stable_summary() == "error out-of-bounds 2");
    }
  }
}

}  // namespace
}  // namespace lanewise::test
