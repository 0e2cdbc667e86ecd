#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "sim/device/device_memory.hpp"
#include "sim/device/host_finding.hpp"

namespace lanewise::device {

/// Returns a note if the reads in `accesses`, which a copy to the host made, include a whole
/// uninitialized element. Parts of elements are ignored, since they may be padding.
std::optional<HostFinding> find_uninitialized_copy(const DeviceMemory& memory,
                                                   std::span<const MemoryAccess> accesses,
                                                   std::string_view call_name,
                                                   const HostStack& stack);

/// Describes the current thread's access to device memory or to freed memory.
HostFinding describe_invalid_host_access(const DeviceMemory& memory, const MemoryAccess& access);

}  // namespace lanewise::device
