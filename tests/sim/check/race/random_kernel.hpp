#pragma once

#include <map>
#include <string>

#include "ptx/types.hpp"

namespace lanewise::test {

/// Random straight-line PTX in which a few threads mix accesses with every kind of synchronization.
/// It never polls a flag, so it terminates under any schedule. Its only parameter points to
/// kBufferBytes of global memory.
struct RandomKernel {
  static constexpr u32 kBlockCount = 2;
  static constexpr u32 kThreadsPerBlock = 96;
  static constexpr u32 kBufferBytes = 16384;

  explicit RandomKernel(u32 seed);

  std::string ptx_text;
  /// For each source line that accesses data, the index of the disjoint memory region that it uses.
  std::map<u32, u32> region_by_line;
};

}  // namespace lanewise::test
