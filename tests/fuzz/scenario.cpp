// Fuzzes the scenario reader, then exercises the data, scripts, expectations and beats that it
// read.

#include "sim/scenario/scenario.hpp"

#include <fmt/format.h>

#include "sim/lesson/beat_resolver.hpp"
#include "tests/fuzz/fuzz_helpers.hpp"

using namespace lanewise;

namespace {

constexpr u64 kMaxElements = 1 << 14;

/// Returns PTX that replaces the scenario's source, to avoid a compilation.
std::string generate_stub_kernel(const sim::LaunchSetup& setup) {
  std::string parameters;
  for (std::size_t k = 0; k < setup.arguments.size(); ++k) {
    parameters += fmt::format("{}.param .u{} param_{}", k == 0 ? "" : ",",
                              setup.arguments[k].element_count ? 64 : 32, k);
  }
  return ".version 9.0\n.target sm_90\n.address_size 64\n.entry k(" + parameters + R"() {
    .reg .b32 %r<2>; .reg .pred %p; .shared .u32 cell;
    mov.u32 %r0, %tid.x;
    setp.lt.u32 %p, %r0, 7;
    @%p bra LOW;
    st.shared.u32 [cell], %r0;
    LOW: ld.shared.u32 %r1, [cell];
    bar.sync 0;
    shfl.sync.bfly.b32 %r0, %r1, 1, 31, -1;
  })";
}

void limit_workload(sim::LaunchSetup& setup, std::size_t variant_index) {
  setup.source =
      fuzz::write_scratch_file(fmt::format("{}.ptx", variant_index), generate_stub_kernel(setup));
  setup.kernel_name.clear();
  setup.step_limit = 100;
  for (sim::KernelArgument& argument : setup.arguments) {
    if (argument.element_count > kMaxElements) argument.element_count = kMaxElements;
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto source = fuzz::write_scratch_file("kernel.cu", "");
  return fuzz::ignore_input_error([&] {
    sim::Scenario scenario =
        sim::load_scenario(fuzz::write_scratch_file("input.toml", {data, size}));
    for (std::size_t k = 0; k < scenario.variants.size(); ++k) {
      limit_workload(scenario.variants[k].setup, k);
    }
    const sim::Variant& variant = scenario.variants[size % scenario.variants.size()];
    const sim::PreparedLaunch prepared = sim::prepare_launch(variant.setup);
    sim::check_beats(scenario, variant);
    sim::check_expectations(variant.expected,
                            fuzz::run_with_step_limit(prepared.launch, prepared.schedule),
                            prepared.buffers);
  });
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                    unsigned seed) {
  fuzz::RandomGenerator random(seed);
  return fuzz::copy_mutation(fuzz::mutate_text({data, size}, random), data, max_size);
}
