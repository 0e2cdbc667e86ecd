#include <set>

#include <doctest/doctest.h>

#include "tests/helpers/fault_classes.hpp"
#include "tests/sim/check/kernel_body.hpp"

namespace lanewise::test {
namespace {

// At least one kernel for each form of message.
std::vector<KernelBody> make_faulty_bodies() {
  return {
      {"__shared__ int s[64]; s[t] = t; out[t] = s[63 - t];"},
      {"out[t / 2] = t;"},
      {"*out = 1;"},
      {"volatile __shared__ int s[64]; s[t] = t; out[t] = s[t ^ 1];"},
      {"out[t] = __ballot(t & 1);"},
      {R"(if (t < 16) { out[t] = 1; __syncthreads(); out[t + 64] = 2; } else { flag[t] = 3; asm volatile("bar.sync 0;" ::: "memory"); atomicAdd(out + 200, 1); })"},
      {R"(if (t < 32) { out[t] = 1; __syncthreads(); out[t + 64] = 2; }
          else { flag[t] = 3; asm volatile("bar.sync 0;" ::: "memory"); atomicAdd(out + 200, 1); })"},
      {R"(asm volatile("bar.sync %0;" :: "r"(*flag + 16));)"},
      {R"(if (t < 32) asm volatile("bar.arrive 1, 96;"); else asm volatile("bar.sync 1, 64;");)"},
      {"out[t] = __shfl_sync(0xffff, t, 0);"},
      {"out[t] = __ballot_sync(t % 32 < 16 ? 0xffffu : ~0u, t & 1);"},
      {"int v = t; if (t % 32 < 16) v = __shfl_xor_sync(~0U, v, 1);\nout[t] = v;"},
      {"int v = t; if (t < 16) v = __shfl_xor_sync(~0U, v, 1);\n__syncthreads(); out[t] = v;"},
      {.source = "int n = 0; while (*(volatile int*)flag == 0) ++n; out[t] = n;",
       .step_limit = 4'500'000},
      {"out[t] = flag[t + 3];"},
      {"extern __shared__ int s[]; s[t] = t;"},
      {"out[t] = **(int**)flag;"},
      {"((int4*)out)[t] = *(int4*)(flag + 2);"},
      {R"(__shared__ int s[64]; const unsigned to = __cvta_generic_to_shared(&s[t]);
          asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(to), "l"(flag + t) : "memory");
          s[t] = 1;)"},
      {.source = "extern __shared__ int a[], b[]; a[t] = t; __syncthreads(); out[t] = b[63 - t];",
       .dynamic_shared_bytes = 256},
      {"__shared__ int s[128]; s[2 * t] = t; __syncthreads(); out[2 * t] = s[126 - 2 * t];"},
      {"int x = out[t]; if (t % 4 == 0) for (int i = *flag; i < 200; ++i) x = x * x + i; out[t] = "
       "x;"},
      {"__shared__ int s[64]; if (*flag != 0) s[t] = t; __syncthreads(); out[t] = s[63 - t];"},
      {"out[t] = t; __syncthreads(); flag[t] = __ldg(&out[63 - t]);"},
      {"assert(t < 40);"},
      {"if (t == 5) __trap();"},
      {"out[t] = *(volatile int*)alloca((1 << 20) + *flag);"},
      {.source = "for (;;) atomicAdd(out, 1);", .step_limit = 5000},
      {R"(asm volatile("wgmma.fence.sync.aligned;");)"},
  };
}

TEST_CASE("the message of every kind of finding starts with the fault's class") {
  // The explore and shim suites test these two.
  std::set tested_kinds = {sim::FindingKind::ScheduleDependent, sim::FindingKind::InvalidCall};
  for (const KernelBody& body : make_faulty_bodies()) {
    CAPTURE(body.source);
    const std::vector<sim::Finding> findings = body.get_findings();
    CHECK_FALSE(findings.empty());
    for (const sim::Finding& finding : findings) {
      check_fault_class(finding);
      tested_kinds.insert(finding.kind);
    }
  }
  for (const sim::FindingKind kind : sim::get_all_finding_kinds()) {
    CAPTURE(get_name(kind));
    CHECK(tested_kinds.contains(kind));
  }
}

}  // namespace
}  // namespace lanewise::test
