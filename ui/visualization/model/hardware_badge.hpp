#pragma once

#include <string>

#include "sim/hardware/hardware_comparison.hpp"
#include "ui/visualization/model/run_status.hpp"

namespace lanewise::ui {

/// Extracts "H100" from "NVIDIA H100 80GB HBM3".
std::string get_gpu_model_name(const std::string& gpu_name);
/// Formats a hardware comparison as a badge such as "H100: match".
StatusMessage make_hardware_badge(const sim::HardwareComparison& hardware);

}  // namespace lanewise::ui
