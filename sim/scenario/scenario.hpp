#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sim/scenario/beat.hpp"
#include "sim/scenario/expectations.hpp"
#include "sim/scenario/launch_setup.hpp"

namespace lanewise::sim {

/// How a GPU's results must match the simulator's. The CUDA error must always be equal.
struct HardwareCriteria {
  enum class Kind : u8 {
    Exact,
    Tolerance,
    Property,   // the result is nondeterministic, but both runs satisfy `property_conditions`
    ModelOnly,  // never run on a GPU
  };

  Kind kind = Kind::Exact;
  double tolerance = 0;
  /// The property in prose.
  std::string property_description;
  BufferConditions property_conditions;

  /// Whether Nsight Compute's wavefront and sector counts must equal the simulator's.
  bool compares_counters = false;
  /// The number of GPU launches over which to count violations of `expected_outputs`; 0 disables
  /// this.
  u32 repeat_count = 0;
  /// The correct result: the conditions at the top level of the scenario file.
  BufferConditions expected_outputs;
};

/// One configuration of a scenario, with the settings that it inherits from the top level applied.
struct Variant {
  std::string name;
  std::string description;
  LaunchSetup setup;
  Expectations expected;
  HardwareCriteria hardware_criteria;
};

/// A kernel with launch configurations and expected results, as described by a TOML file.
struct Scenario {
  std::filesystem::path file;
  /// The file's name without its extension.
  std::string name;
  std::string title;
  std::string question;
  std::string answer;
  /// Never empty.
  std::vector<Variant> variants;
  /// Whether it was synthesized for an input with no scenario file, and so has no expectations.
  bool is_implicit = false;
  /// The narration. A scenario with beats is a lesson.
  std::vector<Beat> beats;

  /// Returns the variant called `variant_name`, or the first if the name is empty. Throws
  /// InputError.
  const Variant& get_variant(std::string_view variant_name) const;
};

/// Parses a scenario file without compiling anything. Throws an InputError that names the line.
Scenario load_scenario(const std::filesystem::path& file);

/// Wraps a .cu or .ptx file in a scenario with one default variant.
Scenario make_implicit_scenario(const std::filesystem::path& source);

/// Returns the .toml files under `directory`, recursively and sorted by path. Skips hidden files
/// and directories.
std::vector<std::filesystem::path> find_scenarios(const std::filesystem::path& directory);

}  // namespace lanewise::sim
