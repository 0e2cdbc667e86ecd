#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

TEST_CASE("every machine fault is reported as an error with all checkers disabled") {
  const auto get_summary = [](const char* source) {
    return KernelBody{.source = source, .checks = "none", .step_limit = 5000}.get_summary();
  };
  CHECK(get_summary("((int4*)out)[t] = *(int4*)(flag + 2);") == "error misaligned 1");
  CHECK(get_summary("if (t == 5) __trap();") == "error trap 1");
  CHECK(get_summary("assert(t < 40);") == "error assertion 1");
  CHECK(get_summary("out[t] = __shfl_sync(0xffff, t, 0);") == "error warp-mask 1");
  CHECK(get_summary("for (;;) atomicAdd(out, 1);") == "error step-limit 1");
  CHECK(get_summary(R"(asm volatile("bar.sync %0;" :: "r"(*flag + 16));)") ==
        "error barrier-divergence 1");
  CHECK(get_summary(R"(asm volatile("wgmma.fence.sync.aligned;");)") == "error unsupported 1");
  CHECK(KernelBody{"((int4*)out)[t] = *(int4*)(flag + 2);"}.get_first_message() ==
        "Misaligned address: thread 0 reads 16 bytes at flag[2], which is 8 bytes past a multiple "
        "of 16.");
}

}  // namespace
}  // namespace lanewise::test
