#pragma once

#include <filesystem>

#include "sim/engine/simulation.hpp"
#include "sim/scenario/launch_setup.hpp"

namespace lanewise::sim {

/// Writes a self-contained scenario that reproduces the launch and expects the findings and CUDA
/// error of the finished `simulation`. `output_directory` must be new or empty. Returns the path of
/// the scenario file. Throws InputError.
std::filesystem::path save_scenario(const std::filesystem::path& output_directory,
                                    const PreparedLaunch& prepared, const Simulation& simulation);

/// Throws InputError if `output_directory` exists and is not an empty directory, as `save_scenario`
/// does.
void require_empty_directory(const std::filesystem::path& output_directory);

}  // namespace lanewise::sim
