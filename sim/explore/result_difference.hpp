#pragma once

#include <optional>
#include <string>

#include "sim/check/finding.hpp"
#include "sim/machine/machine.hpp"

namespace lanewise::sim {

/// How the result of one finished run differs from that of another run of the same launch.
struct ResultDifference {
  /// In ascending order of significance.
  enum class Kind : u8 { None, Rounding, Reordered, Other };

  Kind kind = Kind::None;
  /// Equal for runs with equal results.
  u64 digest = 0;
  /// "out[3] is 7, not 9 (2 of 64 elements differ)".
  std::string description;
  std::optional<Finding::MemoryLocation> memory_location;
};

/// The order of printed lines is not part of a result, nor is memory from device `malloc`.
ResultDifference compare_results(const Machine& reference, const Machine& other);

}  // namespace lanewise::sim
