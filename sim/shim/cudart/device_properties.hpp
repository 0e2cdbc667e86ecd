#pragma once

#include <optional>

#include <driver_types.h>

/// The DeviceSpec in the runtime API's terms.
namespace lanewise::cudart {

const cudaDeviceProp& get_device_properties();

/// Returns `std::nullopt` if `attribute` is not modeled.
std::optional<int> find_device_attribute(cudaDeviceAttr attribute);

}  // namespace lanewise::cudart
