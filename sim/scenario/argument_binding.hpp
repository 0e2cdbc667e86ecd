#pragma once

#include <vector>

#include "sim/scenario/launch_setup.hpp"

namespace lanewise::sim {

/// Matches the arguments of `setup` to the kernel's parameters, allocates their buffers in
/// `launch.memory` and fills `launch.parameters`. Returns the buffers. Throws InputError.
std::vector<KernelBuffer> bind_arguments(const LaunchSetup& setup, Launch& launch);

}  // namespace lanewise::sim
