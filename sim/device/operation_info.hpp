#pragma once

#include <memory>
#include <string>

#include "sim/device/host_stack.hpp"
#include "sim/device/kernel_ordering.hpp"
#include "sim/device/stream_clock.hpp"

namespace lanewise::device {

/// What the stream race checker retains of a submitted operation that accesses memory.
struct OperationInfo {
  /// A transfer is a copy or a fill.
  enum class Kind : u8 {
    Launch,
    AsyncTransfer,
    SynchronousTransfer,
    StagedTransfer,  // `cudaMemcpy` from pageable memory, which returns once its data is staged
    Allocation,
    Free,
    // These two are in no stream, so only what the host has waited for precedes them.
    HostAccess,
    HostFree,  // `cudaFree` of memory from `cudaMallocAsync`
  };

  Kind kind = Kind::Launch;
  /// The name of the kernel or of the API call.
  std::string name;
  StreamTimestamp timestamp;
  HostStack host_stack;
  /// Set only for a launch.
  std::shared_ptr<const sim::Program> program;
  std::shared_ptr<const KernelOrdering> ordering;

  bool is_on_host() const { return kind == Kind::HostAccess || kind == Kind::HostFree; }
};

}  // namespace lanewise::device
