#pragma once

#include <string>
#include <vector>

#include "sim/scenario/launch_setup.hpp"

namespace lanewise::sim {

/// Whether the barrier or `__syncwarp` on one source line is needed in this launch.
struct BarrierAnalysis {
  ptx::Location location;
  bool is_needed = false;
  /// What happened without it: "Without it, thread 0 reads s[32] on line 4 while ...".
  std::string message;
};

/// Reruns a launch that has no error or warning, removing each line's barrier or `__syncwarp` in
/// order. An unneeded one stays removed in the later runs, so all that are reported as unneeded can
/// be removed together.
std::vector<BarrierAnalysis> analyze_barriers(const PreparedLaunch& prepared);

}  // namespace lanewise::sim
