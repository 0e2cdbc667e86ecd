#pragma once

#include <filesystem>
#include <random>
#include <string>
#include <string_view>

#include "sim/engine/simulation.hpp"
#include "sim/scenario/launch_setup.hpp"
#include "support/input_error.hpp"

// The names are libFuzzer's.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int LLVMFuzzerTestOneInput(const char* data, std::size_t size);
std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                    unsigned seed);
std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);
}
// NOLINTEND(readability-identifier-naming)

namespace lanewise::fuzz {

/// Rejecting an input with an InputError is allowed. Any other failure of `callback` is a bug.
template <class Callback>
int ignore_input_error(const Callback& callback) {
  try {
    callback();
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}

/// Returns a private temporary directory that exists until the process exits.
const std::filesystem::path& get_scratch_directory();
/// Writes a file in the scratch directory and returns its path.
std::filesystem::path write_scratch_file(std::string_view name, std::string_view content);

/// Runs a limited number of steps with every checker enabled, and formats the findings.
sim::Simulation run_with_step_limit(sim::Launch launch, const sim::Schedule& schedule);

class RandomGenerator {
 public:
  explicit RandomGenerator(unsigned seed) : engine_(seed) {}

  std::size_t generate_below(std::size_t limit) { return engine_() % limit; }
  /// Returns a value within 1 of zero or of a power of two, where size and index checks tend to
  /// fail.
  u64 generate_boundary_value() {
    return (generate_below(8) == 0 ? 0
                                   : u64{1} << generate_below(generate_below(2) == 0 ? 64 : 9)) +
           generate_below(3) - 1;
  }

 private:
  std::minstd_rand engine_;
};

/// Changes one token, number or line, so that most results still parse.
std::string mutate_text(std::string text, RandomGenerator& random);
/// Applies libFuzzer's default mutator.
std::string mutate_bytes(std::string bytes);
/// Copies `mutated` into libFuzzer's buffer, truncated to `max_size`, and returns the copied size.
std::size_t copy_mutation(std::string_view mutated, char* data, std::size_t max_size);

}  // namespace lanewise::fuzz
