#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

KernelBody make_two_tile_body(const std::string& access) {
  return {.source = R"(
    __shared__ alignas(32) int a[192], b[192]; for (int i = t; i < 192; i += 32) a[i] = b[i] = i; __syncwarp(); const unsigned at = __cvta_generic_to_shared(a) + *flag; int r[8] = {};
    )" + access + R"(
    __syncwarp(); out[t] = r[0] + b[t] + a[t];)",
          .threads_per_block = 32,
          .checks = "out-of-bounds"};
}

TEST_CASE("ldmatrix and cp.async may not overrun into the next shared array") {
  for (
      const char* access :
      {R"(asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(r[0]) : "r"(at + t % 8 * 16 + SYNC) : "memory");)",
       R"(asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" :: "r"(at + 4 * t + SYNC), "l"(flag) : "memory");)",
       R"(if (t == 0) asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 128;" :: "l"(out + 64), "r"(at + SYNC) : "memory");)"}) {
    CAPTURE(access);
    CHECK(make_two_tile_body(access).substitute("640").get_summary().empty());
    CHECK(make_two_tile_body(access).substitute("656").get_summary() == "error out-of-bounds 2");
  }
}

TEST_CASE("a local array may not overrun into its neighbor, in a kernel or in a function") {
  const std::string arrays =
      "int a[8] = {}, b[8] = {}; b[t % 8] = t; a[t % 8 + (blockIdx.x == 5 ? SYNC : 0)] += 1; b[t % "
      "8 - (blockIdx.x == 5 ? SYNC : 0)] += 1; out[64 * blockIdx.x + t] = a[flag[0]] + b[flag[1]];";
  for (const std::string& source :
       {arrays, "[=] __attribute__((noinline)) { " + arrays + " }();"}) {
    const KernelBody body{.source = source, .block_count = 8, .checks = "out-of-bounds"};
    CHECK(body.substitute("flag[2]").get_summary().empty());
    CHECK(body.substitute("flag[2] + 1").get_first_message().contains("of a local array"));
  }
}

KernelBody make_wmma_load_body(const std::string& space, const std::string& address, int stride) {
  return make_two_tile_body(
      R"(asm volatile("wmma.load.a.sync.aligned.row.m16n16k16.)" + space +
      R"(.f16 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8], %9;" : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]), "=r"(r[4]), "=r"(r[5]), "=r"(r[6]), "=r"(r[7]) : )" +
      address + R"(, "r"()" + std::to_string(stride) + R"() : "memory");)");
}

TEST_CASE("a wmma matrix must be inside its array, and aligned in address and stride") {
  CHECK(make_wmma_load_body("shared", R"("r"(at + 16))", 24).get_summary().empty());
  CHECK(make_wmma_load_body("shared", R"("r"(at + 32))", 24).get_summary() ==
        "error out-of-bounds 2");
  CHECK(make_wmma_load_body("shared", R"("r"(at + 8))", 16).get_summary() == "error misaligned 2");
  CHECK(make_wmma_load_body("global", R"("l"(out + 66))", 16).get_summary().empty());
  CHECK(make_wmma_load_body("shared", R"("r"(at))", 17).get_first_message() ==
        "Misaligned address: the stride of a wmma matrix must be a multiple of 16 bytes, got 34.");
  CHECK(make_wmma_load_body("global", R"("l"(out + 64))", 20)
            .get_findings()
            .at(0)
            .reason.contains("does not detect"));
}

}  // namespace
}  // namespace lanewise::test
