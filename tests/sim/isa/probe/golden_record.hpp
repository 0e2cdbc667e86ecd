#pragma once

#include <functional>
#include <map>
#include <string>

#include "tests/sim/isa/probe/measurements.hpp"

namespace lanewise::sim::probe {

/// A compact summary of a GPU's measurements, committed as h100.record.
struct GoldenRecord {
  std::string device;
  /// For each family, a hash of all results of its exact forms.
  std::map<std::string, std::string> digests;
  /// For each approximate form, a subset of its results.
  std::map<std::string, ValueColumns> samples;

  /// Builds a record from `get_results`, which returns either a GPU's measurements or the
  /// simulator's results.
  static GoldenRecord from_results(
      const std::function<ValueColumns(const InstructionTestCase&)>& get_results);

  std::string serialize() const;
  /// Throws InputError.
  static GoldenRecord parse(const std::string& text);
};

/// Returns the difference between `simulated` and `measured` as a fraction of the error bound of
/// `test_case`: at most 1 if they agree. NaNs, and the results of an exact form, must be
/// bit-identical.
double compute_normalized_error(const InstructionTestCase& test_case, u64 simulated, u64 measured);

}  // namespace lanewise::sim::probe
