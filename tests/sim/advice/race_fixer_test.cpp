#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/sim/advice/advice_fixture.hpp"

namespace lanewise::sim {
namespace {

TEST_CASE("a barrier is inserted where all threads reach it") {
  AdviceFixture tree(R"(
    __shared__ int s[128];
    s[t] = in[t];
    __syncthreads();
    for (int d = 64; d > 0; d /= 2) {
      if (t < d) {
        s[t] += s[t + d];
      }
    }
    if (t == 0) *out = s[0];)",
                     {128});
  CHECK(tree.apply_fix(0, 128 * 129 / 2) == "Put __syncthreads() after line 8");
}

TEST_CASE("both missing barriers of a tiled loop are inserted") {
  AdviceFixture tiles(R"(
    __shared__ int tile[64];
    int sum = 0;
    for (int base = 0; base < in[127]; base += 64) {
      tile[t] = in[base + t];
      #pragma unroll
      for (int k = 0; k < 64; ++k) sum += tile[k];
    }
    out[t] = sum;)",
                      {64});
  CHECK(tiles.apply_fix(40, 128 * 129 / 2) ==
        "Put __syncthreads() after line 5, and put __syncthreads() after line 7");
}

TEST_CASE("a statement that races with itself is split, outside its guard if necessary") {
  AdviceFixture scan(R"(
    __shared__ int s[64];
    s[t] = in[t];
    __syncthreads();
    for (int d = 1; d < 64; d *= 2) if (t >= d) s[t] += s[t - d];
    out[t] = s[t];)",
                     {64});
  CHECK(scan.apply_fix(63, 2080) ==
        "Split line 5 into a read and a write, with __syncthreads() after each");

  AdviceFixture unrolled(R"(
    __shared__ volatile int s[64];
    s[t] = in[t]; s[t + 32] = 0;
    __syncwarp();
    s[t] += s[t + 16];
    s[t] += s[t + 8];
    s[t] += s[t + 4];
    s[t] += s[t + 2];
    s[t] += s[t + 1];
    out[t] = s[t];)",
                         {32});
  CHECK(unrolled.apply_fix(0, 528).contains("__syncwarp()"));
}

TEST_CASE("a fix is found within one line, and through a device function") {
  AdviceFixture line("\n  __shared__ int s[32]; s[t] = in[t]; out[t] = s[31 - t];", {32});
  CHECK(line.apply_fix(0, 32) == "Put __syncwarp() into line 2");

  AdviceFixture helper("", {64});
  helper.load_source(R"(__device__ int mirrored(const int* s) { return s[63 - threadIdx.x]; }
    __global__ void k(const int* in, int* out, int* flag) {
      __shared__ int s[64];
      s[threadIdx.x] = in[threadIdx.x];
      out[threadIdx.x] = mirrored(s);
    })");
  CHECK(helper.apply_fix(0, 64) == "Put __syncthreads() after line 4");
}

TEST_CASE("missing fences are inserted where blocks pass data to each other") {
  const auto make_last_block_body = [](std::string_view release) {
    return fmt::format(R"(
      out[1 + blockIdx.x] = in[blockIdx.x];
      {}
      if (atomicAdd(flag, 1) != gridDim.x - 1) return;
      int sum = 0;
      for (int b = 0; b < gridDim.x; ++b) sum += out[1 + b];
      *out = sum;)",
                       release);
  };
  CHECK(AdviceFixture(make_last_block_body("__threadfence();"), {1}, 4).apply_fix(0, 10) ==
        "Put __threadfence() before line 6");
  CHECK(AdviceFixture(make_last_block_body(""), {1}, 4).apply_fix(0, 10) ==
        "Put __threadfence() after line 2, and put __threadfence() before line 6");
}

TEST_CASE("a fence is inserted on each side of a lock's critical section") {
  AdviceFixture lock(R"(
    while (atomicCAS(flag, 0, 1)) {}
    *out += in[blockIdx.x];
    atomicExch(flag, 0);)",
                     {1}, 4);
  CHECK(lock.apply_fix(0, 10) ==
        "Put __threadfence() before line 3, and put __threadfence() after line 3");
}

TEST_CASE("a single barrier is suggested where it also orders the lanes of a warp") {
  AdviceFixture product(R"(
    __shared__ int a[8][8], b[8][8];
    int y = threadIdx.y, sum = 0;
    for (int base = 0; base < in[15]; base += 8) {
      a[y][t] = in[base + t];
      b[y][t] = 1;
      __syncthreads();
      for (int k = 0; k < 8; ++k) sum += a[y][k] * b[k][t];
    }
    out[8 * y + t] = sum;)",
                        {8, 8});
  CHECK(product.apply_fix(63, 136) == "Put __syncthreads() after line 8");
}

TEST_CASE("no fix is suggested for a race that no barrier removes") {
  CHECK_FALSE(
      AdviceFixture(
          "\n  __shared__ int s[2];\n  s[t % 2] = t;\n  __syncthreads();\n  out[t] = s[0];", {64})
          .get_advice()
          .fix);
}

TEST_CASE("a lost update is rewritten as an atomic") {
  CHECK(AdviceFixture("\n  *out += in[t];", {64}, 2).apply_fix(0, 4160) ==
        "Use atomicAdd on line 2");
  CHECK(AdviceFixture("\n  out[1] = max(out[1], in[t]);", {64}).apply_fix(1, 64) ==
        "Use atomicMax on line 2");
  AdviceFixture histogram(R"(
    __shared__ int bins[64];
    bins[t] = 0;
    __syncthreads();
    for (int i = t; i < in[1023]; i += 64) bins[in[i] % 16]++;
    __syncthreads();
    out[t] = bins[t];)",
                          {64});
  CHECK(histogram.apply_fix(3, 64) == "Use atomicAdd on line 5");
}

TEST_CASE("the count of a late wait is lowered as little as possible") {
  const auto fix_pipeline = [](std::string_view wait) {
    AdviceFixture fixture("", {64});
    fixture.load_source(fmt::format(R"(constexpr int kStages = 3;
      template <int N> __device__ void wait_for_copies() {{ asm volatile("cp.async.wait_group %0;" :: "n"(N) : "memory"); }}
      __global__ void k(const int* in, int* out, int* flag) {{
        __shared__ int stages[kStages][64];
        const int t = threadIdx.x;
        for (int tile = -2; tile < in[3]; ++tile) {{
          asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;" :: "r"((unsigned)__cvta_generic_to_shared(&stages[(tile + 2) % kStages][t])), "l"(in + 64 * (tile + 2) + t) : "memory");
          if (tile >= 0) out[t] += stages[tile % kStages][t / 2];
          {};
          __syncthreads();
        }}
      }})",
                                    wait));
    return fixture.apply_fix(0, 1 + 65 + 129 + 193);
  };
  CHECK(fix_pipeline(R"(asm volatile("cp.async.wait_group 3;" ::: "memory"))") ==
        "Change the count of the wait on line 9 to 1");
  CHECK(fix_pipeline("wait_for_copies<kStages>()") ==
        "Change the count of the wait on line 9 to kStages - 2");
}

TEST_CASE("a fix is tested and suggested in a header") {
  AdviceFixture fixture("\n  __shared__ int s[64];\n  s[t] = in[t];\n  out[t] = s[63 - t];", {64});
  fixture.move_source_to_header();
  CHECK(fixture.apply_fix(0, 64) == "Put __syncthreads() after line 4");
}

TEST_CASE("a fix is tested under the schedule that exposed the race") {
  // Block 0 writes only if block 1 runs first.
  AdviceFixture fixture(R"(
    if (blockIdx.x == 1) out[1] = 7;
    bool is_first = atomicAdd(flag, 1) == 0;
    if (blockIdx.x == 0 && !is_first) out[1] = 8;)",
                        {1}, 2);
  REQUIRE(fixture.run().get_findings().empty());
  fixture.prepared.schedule.block_order = Order::Descending;
  CHECK(fixture.get_advice().fix.value().message.starts_with(
      "Put __threadfence() after line 2, and put __threadfence() before line 4."));
}

}  // namespace
}  // namespace lanewise::sim
