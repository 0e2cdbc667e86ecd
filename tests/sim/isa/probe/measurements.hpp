#pragma once

#include <map>
#include <string>
#include <string_view>

#include "tests/sim/isa/probe/operand_generator.hpp"

namespace lanewise::sim::probe {

/// Every result of every form on one GPU. Too large to commit, but it identifies each individual
/// mismatch.
struct Measurements {
  /// The GPU and its driver.
  std::string device;
  /// The output of pack_results, keyed by the name of the test case.
  std::map<std::string, std::string> results;

  std::string serialize() const;
  /// Throws InputError.
  static Measurements parse(std::string_view bytes);
};

/// Runs every test case whose name starts with `prefix` on the first GPU. Throws InputError.
Measurements measure_on_gpu(std::string_view prefix);

/// Encodes `results` as little-endian values, each as wide as its register.
std::string pack_results(const InstructionTestCase& test_case, const ValueColumns& results);
ValueColumns unpack_results(const InstructionTestCase& test_case, std::string_view bytes);

}  // namespace lanewise::sim::probe
