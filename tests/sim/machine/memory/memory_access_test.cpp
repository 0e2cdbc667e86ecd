#include <doctest/doctest.h>

#include "sim/machine/cuda_error_name.hpp"
#include "support/input_error.hpp"
#include "tests/helpers/test_kernel.hpp"

namespace lanewise::sim {
namespace {

using test::generate_vector;
using test::TestKernel;

TEST_CASE("a copy of memory is independent of the original") {
  GlobalMemory memory;
  const Address base = memory.allocate(200'000);
  const auto read_value = [&](const GlobalMemory& source) {
    u64 value = 0;
    source.read({base.value + 65532}, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  };
  const auto write_value = [&](u64 value) {
    memory.write({base.value + 65532}, std::as_bytes(std::span(&value, 1)));
  };
  write_value(0x1122334455667788);
  const GlobalMemory snapshot = memory;
  write_value(7);
  CHECK(read_value(snapshot) == 0x1122334455667788);
  CHECK(read_value(memory) == 7);
  CHECK_FALSE(memory.contains_range({base.value + 199'999}, 2));
  CHECK_FALSE(memory.contains_range({base.value - 1}, 1));
  CHECK(memory.release(base));
  CHECK(memory.find_nearest_allocation(base) == nullptr);
  CHECK_THROWS_AS(memory.allocate(u64{1} << 40), InputError);
}

TEST_CASE("one generic load accesses shared, local, constant and several global arrays") {
  for (const bool is_debug_build : {false, true}) {
    auto kernel = TestKernel::from_cuda(R"(
      __constant__ int fixed[2] = {40, 41};
      __device__ int store[2] = {50, 51};
      __device__ int* pointer = &store[1];
      __device__ __noinline__ int fetch(const int* from) { return *from; }
      __global__ void k(int* out, const int* in) {
        __shared__ int s[32];
        int t = threadIdx.x, mine[2] = {t, 200 + t};
        s[t] = 100 + t;
        const int* places[5] = {&s[t], &mine[in[0]], &fixed[1], pointer, &in[1]};
        out[t] = fetch(places[t % 5]);
      })",
                                        is_debug_build);
    kernel.add_zeroed_buffer(32).add_buffer(std::vector{1, 9});
    CHECK(kernel.read_buffer(kernel.run()) == generate_vector(32, [](int t) {
            return std::array{100 + t, 200 + t, 41, 51, 9}[t % 5];
          }));
  }
}

TEST_CASE(
    "loads sign- or zero-extend by type, and vectors and structures keep their element order") {
  struct Pair {
    short a;
    double b;
  };
  auto kernel = TestKernel::from_cuda(R"(
    struct Pair { short a; double b; };
    __global__ void k(longlong2* out, const signed char* s, const uchar4* u, const int* i, Pair p) {
      out[0] = make_longlong2(s[0], u[0].w - u[0].x);
      out[1] = make_longlong2(i[0], p.a * (long long)p.b);
    })");
  kernel.set_dimensions({}, {1})
      .add_zeroed_buffer(8)
      .add_buffer(std::vector<i8>{-3})
      .add_buffer(std::vector<u8>{1, 2, 3, 250});
  kernel.add_buffer(std::vector{-7}).add_scalar(Pair{-2, 21.0});
  CHECK(kernel.read_buffer<i64>(kernel.run()) == std::vector<i64>{-3, 249, -7, -42});
}

TEST_CASE("accesses that span pages copy every element") {
  constexpr int kCount = 64 * 1024;
  auto kernel = TestKernel::from_cuda(R"(
    __global__ void k(int* out, const int* in, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      out[(i + 5) % n] = in[i * 1021 % n];
    })");
  kernel.set_dimensions({kCount / 256}, {256}).add_zeroed_buffer(kCount);
  kernel.add_buffer(generate_vector(kCount, [](int i) { return i; })).add_scalar(kCount);
  const bool is_correct = kernel.read_buffer(kernel.run()) == generate_vector(kCount, [](int i) {
                            return (i + kCount - 5) % kCount * 1021 % kCount;
                          });
  CHECK(is_correct);
}

TEST_CASE("conflicting stores and atomics within a warp take effect in the H100's lane order") {
  auto kernel = TestKernel::from_cuda(R"(
    __global__ void k(int* out, int* cells) {
      cells[0] = threadIdx.x + 1;
      out[threadIdx.x] = atomicExch(&cells[1], threadIdx.x + 1);
    })");
  const Simulation simulation = kernel.add_zeroed_buffer(32).add_zeroed_buffer(2).run();
  CHECK(kernel.read_buffer(simulation, 1) == std::vector{1, 32});
  CHECK(kernel.read_buffer(simulation) == generate_vector(32, [](int t) { return t; }));
}

TEST_CASE("a load slightly out of bounds returns zero; a wild or misaligned one ends the launch") {
  const auto run_with_offset = [](i64 offset) {
    auto kernel = TestKernel::from_cuda(R"(
      __global__ void k(int* out, const char* in, long long offset) {
        out[threadIdx.x] = 1 + ((const int*)(in + offset))[threadIdx.x];
      })");
    const Simulation simulation =
        kernel.add_zeroed_buffer(32).add_buffer(std::vector(32, 5)).add_scalar(offset).run();
    CHECK(simulation.get_findings().at(0).severity == Severity::Error);
    return std::pair(get_cuda_error_name(simulation.get_machine()), kernel.read_buffer(simulation));
  };
  CHECK(run_with_offset(8).first == "cudaSuccess");
  CHECK(run_with_offset(8).second == generate_vector(32, [](int t) { return t < 30 ? 6 : 1; }));
  CHECK(run_with_offset(-8).second == generate_vector(32, [](int t) { return t < 2 ? 1 : 6; }));
  CHECK(run_with_offset(i64{1} << 40).first == "cudaErrorIllegalAddress");
  CHECK(run_with_offset(2).first == "cudaErrorMisalignedAddress");
}

TEST_CASE("an access wider than the alignment of its mapped host allocation is unsupported") {
  const auto store_at_offset = [](const std::string& type, u64 offset) {
    alignas(16) std::array<std::byte, 512> host_buffer{};
    auto kernel = TestKernel::from_ptx(R"(.entry k(.param .u64 p) {
      .reg .b32 %t; .reg .b64 %p;
      ld.param.u64 %p, [p];
      mov.u32 %t, %tid.x;
      mad.wide.u32 %p, %t, 8, %p;
      st.global.)" + type + " [%p], 1; }");
    kernel.add_scalar(
        kernel.launch.memory.map_host_memory(std::span(host_buffer).subspan(4)).value + offset);
    return get_cuda_error_name(kernel.run().get_machine());
  };
  CHECK(store_at_offset("u32", 0) == "cudaSuccess");
  CHECK(store_at_offset("u64", 0) == "cudaErrorMisalignedAddress");
  CHECK(store_at_offset("u64", 4) == "cudaErrorNotSupported");
}

TEST_CASE("shared memory is laid out as on an H100") {
  auto kernel = TestKernel::from_cuda(R"(
    __global__ void k(int* out) {
      __shared__ char fixed[5];
      extern __shared__ int dynamic[];
      out[0] = __cvta_generic_to_shared(fixed);
      out[1] = __cvta_generic_to_shared(dynamic);
      dynamic[40] = 1;
    })");
  kernel.set_dimensions({}, {1}, 164).add_zeroed_buffer(2);
  CHECK(kernel.read_buffer(kernel.run()) == std::vector{1024, 1040});
  CHECK(get_cuda_error_name(kernel.run().get_machine()) == "cudaSuccess");
  CHECK(get_cuda_error_name(kernel.set_dimensions({}, {1}, 0).run().get_machine()) ==
        "cudaErrorIllegalAddress");
}

}  // namespace
}  // namespace lanewise::sim
