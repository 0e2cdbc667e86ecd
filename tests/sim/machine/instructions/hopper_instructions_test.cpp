// Tests the instructions introduced with Ampere and Hopper, through the CUDA C++ that emits them.

#include <doctest/doctest.h>

#include "tests/helpers/test_kernel.hpp"

namespace lanewise::sim {
namespace {

using test::generate_vector;
using test::TestKernel;

std::vector<int> make_sequence(int count) {
  return generate_vector(count, [](int i) { return i; });
}

/// A scenario also compares these kernels with an H100.
TestKernel load_kernel(std::string_view name) {
  return TestKernel(ptx::load_module_file(LANEWISE_SOURCE_DIR "/tests/scenarios/hopper.cu", {}),
                    detect_cpu_level(), name);
}

/// Under each fair policy, the first buffer must equal `expected` and every finding must be a note.
void check_output_and_findings(const TestKernel& kernel, const std::vector<int>& expected) {
  for (const Policy policy : {Policy::Independent, Policy::Random, Policy::Serial}) {
    INFO(kPolicyNames[static_cast<u32>(policy)]);
    const Simulation simulation = kernel.run({.policy = policy});
    for (const Finding& finding : simulation.get_findings()) {
      INFO(finding.message);
      CHECK(finding.severity == Severity::Note);
    }
    CHECK(kernel.read_buffer(simulation) == expected);
  }
}

TEST_CASE("an asynchronous copy completes when its group is waited for, and is zero-filled") {
  auto kernel = load_kernel("staged_copies");
  check_output_and_findings(kernel.add_zeroed_buffer(32).add_buffer(make_sequence(128)),
                            generate_vector(32, [](int t) { return 8 * t + 4; }));
}

TEST_CASE("an mbarrier orders a bulk copy and the threads that arrive at it") {
  auto kernel = load_kernel("bulk_copy");
  kernel.set_dimensions({}, {64}).add_zeroed_buffer(64).add_buffer(make_sequence(192));
  check_output_and_findings(kernel,
                            generate_vector(64, [](int t) { return 3 * (63 - t) + 192 + 3; }));
}

TEST_CASE("blocks of a cluster read distributed shared memory, and a grid synchronizes") {
  auto kernel = TestKernel::from_cuda(R"(
    #include <cooperative_groups.h>
    namespace cg = cooperative_groups;
    __global__ void __cluster_dims__(1, 2, 1) k(int* out, int* staged) {
      __shared__ int s[40];
      auto cluster = cg::this_cluster();
      int block = blockIdx.y * 2 + blockIdx.x, t = threadIdx.x;
      s[t] = 100 * block + t;
      cluster.sync();
      staged[40 * block + t] = cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[39 - t];
      cluster.sync();
      cg::this_grid().sync();
      out[40 * block + t] = staged[40 * (block ^ 1) + t];
    })");
  kernel.set_dimensions({2, 2}, {40})
      .add_zeroed_buffer(160)
      .add_zeroed_buffer(160)
      .launch.is_cooperative = true;
  check_output_and_findings(
      kernel, generate_vector(160, [](int i) { return 100 * (i / 40 ^ 3) + 39 - i % 40; }));
}

TEST_CASE("ldmatrix and stmatrix distribute rows over lanes, and elect selects one lane") {
  auto kernel = load_kernel("matrix_rows");
  check_output_and_findings(kernel.add_zeroed_buffer(128), generate_vector(128, [](int i) {
                              return i / 64 * 64 + i % 8 * 8 + i / 8 % 8 + (i % 32 == 0 ? 1000 : 0);
                            }));
}

TEST_CASE("wmma multiplies matrices of each shape and type") {
  struct WmmaCase {
    int m, n, k;
    std::string_view kernel_name;
  };
  for (const WmmaCase& shape : {WmmaCase{16, 16, 16, "wmma_half"}, WmmaCase{32, 8, 16, "wmma_tall"},
                                WmmaCase{8, 32, 16, "wmma_wide"}, WmmaCase{16, 16, 8, "wmma_tf32"},
                                WmmaCase{8, 8, 4, "wmma_double"}}) {
    auto kernel = load_kernel(shape.kernel_name);
    check_output_and_findings(
        kernel.add_zeroed_buffer(shape.m * shape.n), generate_vector(shape.m * shape.n, [&](int i) {
          int sum = 1;
          for (int k = 0; k < shape.k; ++k) {
            sum += (i % shape.m * shape.k + k) % 7 * ((k * shape.n + i / shape.m) % 5);
          }
          return sum;
        }));
  }
}

TEST_CASE("threads allocate memory on the stack and on the device heap") {
  auto kernel = load_kernel("stack_and_heap");
  check_output_and_findings(kernel.add_zeroed_buffer(32),
                            generate_vector(32, [](int t) { return t * (t + 1) / 2 + t + 1; }));
}

}  // namespace
}  // namespace lanewise::sim
