#pragma once

#include <string_view>

#include "sim/machine/machine.hpp"

namespace lanewise::sim {

/// The name of the error that the CUDA runtime would report after this run. A run that would hang,
/// or that reached the step limit, gives "cudaErrorLaunchTimeout".
std::string_view get_cuda_error_name(const Machine& machine);

}  // namespace lanewise::sim
