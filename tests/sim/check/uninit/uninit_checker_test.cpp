#include <doctest/doctest.h>

#include "tests/helpers/test_kernel.hpp"
#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("an uninitialized value is reported only where it is used") {
  const KernelBody body{.source = R"(
    __shared__ int s[64]; if (t < 50) s[t] = t; __syncthreads();
    const int v = *(volatile int*)&s[t], zero = flag[t];
    SYNC;)",
                        .checks = "uninit-read"};
  for (const char* harmless_use :
       {"out[t] = t < 50 ? v : 7", "out[t] = v & zero", "out[t] = v * zero", "out[t] = v | ~zero",
        "out[t] = (v << 16 | t) & (0xffff + zero)", "if (t < 50 && v > 3) out[t] = 1",
        "out[t] = __ballot_sync(~0u, v > 3) & (0xff + zero)", "out[t] = __any_sync(~0u, v > 3)",
        "out[t] = __shfl_sync(~0u, v, 0)", "out[t] = __byte_perm(v, t, 0x4444 + zero)"}) {
    CAPTURE(harmless_use);
    CHECK(body.substitute(harmless_use).get_summary().empty());
  }
  for (const char* faulty_use :
       {"out[t] = v", "out[t] = v + 1", "out[t] = __int_as_float(v) * __int_as_float(zero)",
        "out[v & 63] = 1", "if (v == 12345) out[t] = 1", "out[t] = v > 3 ? 5 : 9",
        "atomicAdd(out, v)", "out[t] = __shfl_sync(~0u, v, 31)", "out[t] = min(v, t)",
        "out[t] = __reduce_add_sync(~0u, v)", "out[t] = __ballot_sync(~0u, v > 3)",
        "((double*)out)[t] = v"}) {
    CAPTURE(faulty_use);
    CHECK(body.substitute(faulty_use).get_summary() == "error uninit-read 2 3");
  }
  CHECK(body.substitute("out[t] = v + 1").get_findings().at(0).message ==
        "Uninitialized read of shared memory s[50]: thread 50 reads it before any write, and the "
        "value reaches out[50].");
}

TEST_CASE(
    "an uninitialized value keeps its origin through shared memory, until it is overwritten") {
  const KernelBody body{.source = R"(
    __shared__ int a[64], b[64]; if (t != 9) a[t] = t; __syncthreads();
    b[t] = a[63 - t] + 1; __syncthreads();
    SYNC; __syncthreads();
    out[t] = b[t ^ 1];)"};
  CHECK(body.substitute("").get_stable_summary() == "error uninit-read 2 4");
  CHECK(body.substitute("if (t == 0) b[54] = 0").get_stable_summary().empty());
}

TEST_CASE("an uninitialized guard poisons a result register that is wider than its type") {
  const sim::Simulation simulation = TestKernel::from_ptx(R"(.entry k(.param .u64 out) {
    .shared .u32 flag; .reg .b32 %r; .reg .b64 %wide, %out; .reg .pred %p;
    ld.shared.u32 %r, [flag]; setp.eq.u32 %p, %r, 0;
    mov.u64 %wide, 1;
    @%p cvt.u32.u16 %wide, 2;
    ld.param.u64 %out, [out]; st.global.u64 [%out], %wide; })")
                                         .set_dimensions({}, {1})
                                         .add_zeroed_buffer(2)
                                         .run();
  CHECK(std::ranges::contains(simulation.get_findings(), sim::FindingKind::UninitRead,
                              &sim::Finding::kind));
}

TEST_CASE("each block starts with uninitialized shared memory") {
  const KernelBody body{.source = R"(
    __shared__ int count; if (t == 0 && blockIdx.x < SYNC) count = 0; __syncthreads();
    atomicAdd(&count, 1); __syncthreads();
    if (t == 0) out[blockIdx.x] = count;)",
                        .threads_per_block = 1024,
                        .block_count = 300};
  CHECK(body.substitute("300").get_summary().empty());
  CHECK(body.substitute("299").get_summary() == "error uninit-read 3");
}

TEST_CASE("local arrays and the device heap start uninitialized") {
  const KernelBody local{.source = R"(
    int a[40]; for (int i = 0; i < 20 + flag[0]; ++i) a[i] = i;
    out[t] = a[t % SYNC] + 1;)"};
  CHECK(local.substitute("20").get_stable_summary().empty());
  CHECK(local.substitute("21").get_stable_summary() == "error uninit-read 2");
  CHECK(local.substitute("21").get_findings().at(0).message.starts_with(
      "Uninitialized read of local memory byte "));

  const KernelBody heap{.source = R"(
    int* p = (int*)malloc(16); p[flag[0]] = t;
    out[t] = p[flag[1] + SYNC] + 1; free(p);)",
                        .threads_per_block = 2};
  CHECK(heap.substitute("0").get_stable_summary().empty());
  CHECK(heap.substitute("1").get_stable_summary() == "error uninit-read 2");
}

TEST_CASE("uninitialized values propagate through calls, and struct padding is not reported") {
  for (const bool is_debug : {false, true}) {
    for (const int written_count : {31, 32}) {
      CAPTURE(is_debug);
      const sim::Simulation simulation = TestKernel::from_cuda(R"(
        struct Item { char tag; double value; };
        __device__ __noinline__ Item twice(Item item) { item.value *= 2; return item; }
        __global__ void k(Item* out, int written) {
          __shared__ Item items[32];
          items[threadIdx.x].tag = 1;
          if (threadIdx.x < written) items[threadIdx.x].value = 3;
          __syncthreads();
          out[threadIdx.x] = twice(items[31 - threadIdx.x]);
          out[32 + threadIdx.x] = items[0];
        })",
                                                               is_debug)
                                             .add_zeroed_buffer(256)
                                             .add_scalar(written_count)
                                             .run();
      CHECK(std::ranges::count(simulation.get_findings(), sim::FindingKind::UninitRead,
                               &sim::Finding::kind) == 32 - written_count);
    }
  }
}

TEST_CASE("global memory stays uninitialized until a kernel or the host writes it") {
  KernelBody reader{"out[t] = flag[t] + 1;"};
  sim::Launch launch = reader.make_launch();
  const sim::Address data =
      launch.memory.allocate_uninitialized(64 * sizeof(int), {.name = "data"});
  const auto run_body = [&](const std::string& source) {
    sim::Launch next_launch = KernelBody{source}.make_launch();
    next_launch.memory = launch.memory;
    std::memcpy(&next_launch.parameters[sizeof data], &data, sizeof data);
    sim::Simulation simulation(next_launch, {});
    simulation.run();
    return simulation;
  };
  CHECK(run_body(reader.source).get_findings().at(0).memory_location->address == data.value);
  CHECK(run_body("atomicAdd(flag, 1);").get_findings().at(0).kind == sim::FindingKind::UninitRead);
  CHECK(run_body("atomicExch(flag, 1);").get_findings().empty());

  launch.memory = run_body("if (t < 63) flag[t] = t;").get_machine().get_memory();
  CHECK(run_body(reader.source).get_findings().at(0).memory_location->address ==
        data.value + 63 * sizeof(int));
  launch.memory.write({data.value + 63 * sizeof(int)}, std::array<std::byte, sizeof(int)>{});
  CHECK(run_body(reader.source).get_findings().empty());
}

TEST_CASE("a shuffle from an absent lane is reported only where its value is used") {
  const KernelBody body{.source = R"(
    int v = t;
    for (int d = 8; d > 0; d /= 2) v += __shfl_down_sync(~0u, v, d);
    if (t == SYNC) *out = v;)",
                        .threads_per_block = 20};
  CHECK(body.substitute("4").get_stable_summary().empty());
  CHECK(body.substitute("5").get_stable_summary() == "error warp-mask 2 3");
  CHECK(body.substitute("5").get_findings().at(0).message ==
        "Use of uninitialized value: thread 12 shuffles from lane 20, which does not participate, "
        "and the value reaches out[0].");
}

TEST_CASE("lanes that name each other in their member masks must pass the same mask") {
  const KernelBody body{"out[t] = __ballot_sync(t < 16 ? 0xffffu : SYNC, t & 1);", 32};
  CHECK(body.substitute("0xffff0000u").get_summary().empty());
  CHECK(body.substitute("~0u").get_summary() == "error warp-mask 1");
  CHECK(body.substitute("~0u").get_findings().at(0).message ==
        "Invalid warp mask: the mask of lanes 16-31 of warp 0 includes lanes 0-15, whose own mask "
        "differs.");
}

TEST_CASE("an uninitialized integer stays uninitialized when it is doubled") {
  const KernelBody body{
      "__shared__ int s[64]; if (t < SYNC) s[t] = t; __syncthreads();\nout[t] = 2 * s[63 - t];"};
  CHECK(body.substitute("64").get_stable_summary().empty());
  CHECK(body.substitute("60").get_stable_summary() == "error uninit-read 2");
}

}  // namespace
}  // namespace lanewise::test
