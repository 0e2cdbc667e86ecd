#pragma once

#include <filesystem>
#include <vector>

#include "sim/scenario/launch_setup.hpp"

namespace lanewise::sim {

/// Writes a scenario next to the kernel's source, with generated arguments and a beat for each
/// notable event of a run with them. Returns its path. Throws InputError if the file exists.
std::filesystem::path generate_lesson(LaunchSetup setup);

/// Writes a small example lesson to edit, NAME.cu and NAME.toml, and returns the path of the
/// latter. Throws InputError if either file exists.
std::filesystem::path create_example_lesson(const std::filesystem::path& name);

}  // namespace lanewise::sim
