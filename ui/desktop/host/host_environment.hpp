#pragma once

#include <filesystem>

#include "ui/visualization/model/session.hpp"

namespace lanewise::ui {

/// $XDG_STATE_HOME/lanewise, or ~/.local/state/lanewise; empty if there is no home directory.
std::filesystem::path get_state_directory();
/// Returns a function that runs launches through `lanewise-gpu`; empty unless this machine has an
/// NVIDIA driver.
GpuRunFunction find_gpu_runner();

}  // namespace lanewise::ui
