#pragma once

#include "sim/machine/device_spec.hpp"
#include "sim/machine/machine.hpp"

/// Rough estimates, so that events measure a repeatable, nonzero time.
namespace lanewise::device {

inline double estimate_kernel_time_ms(const sim::ExecutionCounters& counters) {
  constexpr double kWarpInstructionsPerCycle =
      sim::kDeviceSpec.schedulers_per_multiprocessor * sim::kDeviceSpec.multiprocessor_count;
  const double cycles = static_cast<double>(counters.warp_instructions) / kWarpInstructionsPerCycle;
  return sim::kDeviceSpec.operation_overhead_ms + cycles / sim::kDeviceSpec.clock_khz;
}

inline double estimate_transfer_time_ms(u64 bytes) {
  constexpr double kBytesPerMillisecond = sim::kDeviceSpec.host_copy_bytes_per_second / 1000.0;
  return sim::kDeviceSpec.operation_overhead_ms + static_cast<double>(bytes) / kBytesPerMillisecond;
}

}  // namespace lanewise::device
