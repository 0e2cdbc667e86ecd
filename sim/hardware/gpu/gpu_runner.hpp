#pragma once

#include <chrono>
#include <filesystem>

#include "sim/hardware/hardware_record.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim {

/// There is no CUDA driver or no device, so no launch can run.
class GpuUnavailableError : public InputError {
 public:
  using InputError::InputError;
};

/// This launch cannot be relocated to a GPU's addresses. Other launches may still run.
class NotRelocatableError : public InputError {
 public:
  using InputError::InputError;
};

/// Runs launches on the first CUDA device, each in a child process.
struct GpuRunner {
  /// The lanewise-gpu executable.
  std::filesystem::path executable;
  std::chrono::milliseconds timeout = std::chrono::seconds(30);

  double get_timeout_seconds() const { return std::chrono::duration<double>(timeout).count(); }

  /// Runs the same PTX and inputs as the simulator, and collects the counters and repeat statistics
  /// that `variant` requests. A launch that exceeds `timeout` ends with cudaErrorLaunchTimeout.
  /// Throws GpuUnavailableError, or InputError if the driver rejects the launch.
  HardwareRun run(const Variant& variant, const PreparedLaunch& prepared) const;
};

/// A GPU allocates at different addresses, and only pointers in the arguments can be relocated.
/// Throws NotRelocatableError if a recorded launch has an address in memory, before or after
/// `machine` ran it, which would cause a false mismatch.
void require_relocatable(const Variant& variant, const PreparedLaunch& prepared,
                         const Machine& machine);

}  // namespace lanewise::sim
