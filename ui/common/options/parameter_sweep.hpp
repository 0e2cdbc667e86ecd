#pragma once

#include <string>
#include <vector>

#include "ui/common/options/common_options.hpp"

namespace lanewise::ui {

/// One combination of the swept values.
struct SweepPoint {
  /// "n=33, block=48"; empty when nothing is swept.
  std::string label;
  CommonOptions options;
};

/// Returns the Cartesian product of `sweeps`. Each is NAME=VALUES, where NAME is `grid`, `block`,
/// `shared`, a kernel parameter or, after `-D`, a macro. VALUES lists numbers and ranges:
/// "1..4,31..97:3". Throws InputError.
std::vector<SweepPoint> expand_sweeps(const std::vector<std::string>& sweeps,
                                      const CommonOptions& options);

}  // namespace lanewise::ui
