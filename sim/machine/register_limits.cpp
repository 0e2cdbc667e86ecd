#include "sim/machine/register_limits.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/isa/lane_mask.hpp"

namespace lanewise::sim {

u32 get_max_resident_threads(u32 register_count) {
  // Each scheduler has its own part of the register file, which it allocates to whole warps.
  constexpr u32 kAllocationUnit = 256;
  const u32 scheduler_count = kDeviceSpec.schedulers_per_multiprocessor;
  const u32 units_per_scheduler =
      kDeviceSpec.registers_per_multiprocessor / scheduler_count / kAllocationUnit;
  const u32 units_per_warp =
      std::max((register_count * kWarpSize + kAllocationUnit - 1) / kAllocationUnit, 1U);
  return units_per_scheduler / units_per_warp * scheduler_count * kWarpSize;
}

std::optional<std::string> find_register_error(u32 register_count, Dim3 block) {
  const u32 max_threads = get_max_resident_threads(register_count);
  if (block.count() <= max_threads) return std::nullopt;
  return fmt::format(
      "too many resources requested: with {} registers per thread, block size must be at most {} "
      "threads, got {}; use smaller blocks, or limit the registers with __launch_bounds__({})",
      register_count, max_threads, block.count(), block.count());
}

}  // namespace lanewise::sim
