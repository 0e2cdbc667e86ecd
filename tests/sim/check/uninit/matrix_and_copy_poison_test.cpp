#include <doctest/doctest.h>

#include "tests/helpers/test_kernel.hpp"
#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

KernelBody make_warp_body(const char* source) {
  return {.source = source, .threads_per_block = 32, .checks = "uninit-read"};
}

TEST_CASE("cp.async copies exactly the uninitialized bytes of its source") {
  const KernelBody body = make_warp_body(R"(
    __shared__ alignas(16) int s[128]; int* heap = (int*)malloc(16); heap[0] = heap[1] = heap[3] = 1;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2; cp.async.wait_all;" :: "r"((unsigned)__cvta_generic_to_shared(s + 4 * t)), "l"(heap), "r"(SYNC / 10) : "memory");
    out[t] = s[4 * t + SYNC % 10] + 1;)");
  CHECK(body.substitute("163").get_summary().empty());
  CHECK(body.substitute("162").get_summary() == "error uninit-read 2 3");
  CHECK(body.substitute("82").get_summary().empty());
  CHECK(body.substitute("122").get_summary() == "error uninit-read 2 3");
}

TEST_CASE("ldmatrix and mma poison only the results that depend on an uninitialized row") {
  const KernelBody body = make_warp_body(R"(
    __shared__ alignas(16) unsigned s[64]; s[t] = 0x3c003c00; if (t / 4 != 5) s[32 + t] = 0; __syncwarp(); unsigned a[2]; float d[4] = {};
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(a[0]), "=r"(a[1]) : "r"((unsigned)__cvta_generic_to_shared(s + t % 16 * 4)) : "memory");
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(*flag));
    SYNC;)");
  CHECK(body.substitute("out[t] = d[0] + d[1]; if (t / 4 != 5) flag[32 + t] = d[2] + d[3]")
            .get_stable_summary()
            .empty());
  CHECK(body.substitute("if (t == 21) *out = d[2]").get_stable_summary() ==
        "error uninit-read 2 4");
}

std::vector<sim::Finding> get_wmma_findings(const std::string& statements) {
  sim::Simulation simulation(TestKernel::from_cuda(R"(#include <mma.h>
using namespace nvcuda::wmma;
__global__ void k(float* out, int count) {
  __shared__ alignas(32) half s[256]; __shared__ alignas(32) float r[256];
  fragment<matrix_a, 16, 16, 16, half, row_major> a; fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  for (int i = threadIdx.x; i < 240; i += 32) s[i] = 1;
  __syncwarp(); load_matrix_sync(a, s, 16); load_matrix_sync(b, s, 16);
  )" + statements + "}")
                                 .set_dimensions({1}, {32})
                                 .add_zeroed_buffer(256)
                                 .add_scalar(2)
                                 .launch,
                             {}, sim::EnabledChecks::parse("uninit-read"));
  simulation.run();
  return simulation.get_findings();
}

TEST_CASE(
    "wmma propagates uninitialized rows and columns, and an accumulator must be initialized") {
  const std::string multiply =
      "for (int i = 0; i < count; ++i) mma_sync(c, a, b, c); store_matrix_sync(r, c, 16, "
      "mem_row_major); __syncwarp();";
  const std::string zeroed_multiply = "fill_fragment(c, 0);" + multiply;
  CHECK(get_wmma_findings(zeroed_multiply +
                          "if (threadIdx.x < 15) out[threadIdx.x] = r[17 * threadIdx.x];")
            .empty());
  CHECK(get_wmma_findings(zeroed_multiply + "if (threadIdx.x == 0) *out = r[15];").size() == 1);
  CHECK(get_wmma_findings(multiply + "if (threadIdx.x == 0) *out = r[0];")
            .at(0)
            .message.contains("a variable that is never initialized"));
}

}  // namespace
}  // namespace lanewise::test
