#pragma once

#include <string>
#include <vector>

#include "sim/machine/launch.hpp"

namespace lanewise::sim {

/// An alternative layout of a shared array, and its effect on the cost of the array's accesses.
struct LayoutSuggestion {
  /// A source line with a bank conflict.
  ptx::Location location;
  /// "Declare tile as tile[32][33]: its accesses then take ...".
  std::string message;
  u64 current_wavefronts = 0;
  u64 suggested_wavefronts = 0;
  u64 ideal_wavefronts = 0;
};

/// For each shared array with bank conflicts: the smallest padding and the simplest XOR swizzle
/// that minimize the wavefronts of the run's first million steps, if they are an improvement.
std::vector<LayoutSuggestion> suggest_layouts(const Launch& launch);

}  // namespace lanewise::sim
