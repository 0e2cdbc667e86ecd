// Parses, decodes and runs each kernel of a PTX module with every checker enabled, and compares
// block-batched with per-warp execution.

#include <cstdlib>
#include <cstring>

#include "ptx/parser.hpp"
#include "tests/fuzz/fuzz_helpers.hpp"
#include "tests/helpers/state_dump.hpp"

using namespace lanewise;

namespace {

/// Passes a buffer for each pointer-sized parameter, and 32 for every other one.
void pass_arguments(sim::Launch& launch) {
  static const sim::TypedArray values =
      sim::generate_values(sim::parse_data_spec("i % 61"), ptx::Type::S32, 2048);
  launch.parameters.resize(launch.program->parameter_bytes);
  for (const sim::VariableLayout& parameter : launch.program->parameters) {
    sim::Address value{sim::kWarpSize};
    if (parameter.size == sizeof value) {
      value = launch.memory.allocate_uninitialized(2 * values.bytes.size(),
                                                   parameter.variable->declaration);
      launch.memory.write(value, values.bytes);
    }
    if (parameter.size == 0) continue;
    std::memcpy(&launch.parameters[parameter.offset], &value,
                std::min<std::size_t>(parameter.size, sizeof value));
  }
}

void compare_with_warp_interpreter(sim::Launch launch) {
  const sim::Simulation batched = fuzz::run_with_step_limit(launch, {});
  launch.step_limit = batched.get_machine().get_launch().step_limit;
  sim::Simulation per_warp(std::move(launch));
  per_warp.run(~u64{0}, {.uses_block_batching = false});
  if (test::dump_state(batched) != test::dump_state(per_warp)) std::abort();
}

}  // namespace

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  return fuzz::ignore_input_error([&] {
    const auto module =
        std::make_shared<const ptx::Module>(ptx::parse_module({data, size}, "input.ptx"));
    // The input's length seeds the block size and the schedule, so a saved input is reproducible.
    fuzz::RandomGenerator random(static_cast<unsigned>(size));
    for (const ptx::Function& function : module->functions) {
      if (!function.is_kernel || !function.has_body) continue;
      sim::Launch launch{.grid = {4},
                         .block = {random.generate_below(2) == 0 ? 64U : 40U},
                         .dynamic_shared_bytes = 1024};
      launch.program = sim::decode_kernel(sim::load_module(module, launch.memory), function);
      pass_arguments(launch);
      if (random.generate_below(2) == 0) {
        compare_with_warp_interpreter(launch);
      } else {
        fuzz::run_with_step_limit(
            launch, {static_cast<sim::Policy>(random.generate_below(sim::kPolicyNames.size()))});
      }
    }
  });
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                    unsigned seed) {
  fuzz::RandomGenerator random(seed);
  return fuzz::copy_mutation(fuzz::mutate_text({data, size}, random), data, max_size);
}
