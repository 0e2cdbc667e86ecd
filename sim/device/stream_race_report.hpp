#pragma once

#include <string>

#include "sim/device/host_finding.hpp"
#include "sim/device/memory_footprint.hpp"
#include "sim/device/operation_info.hpp"
#include "sim/machine/memory/global_memory.hpp"

namespace lanewise::device {

/// One of the two accesses of a data race between operations, or with the host.
struct StreamRaceAccess {
  const OperationInfo& operation;
  AccessSignature signature;

  /// Whether the access is on a line of the user's device code.
  bool has_user_line() const {
    return operation.program && operation.program->is_user_location(signature.location);
  }
};

sim::Severity get_race_severity(const StreamRaceAccess& earlier, const StreamRaceAccess& later);

HostFinding describe_stream_race(const StreamRaceAccess& earlier, const StreamRaceAccess& later,
                                 const sim::GlobalMemory& memory, sim::Address address);

/// "data[8]", or "at address 0x40" if the memory has been freed.
std::string format_global_element(const sim::GlobalMemory& memory, sim::Address address);

}  // namespace lanewise::device
