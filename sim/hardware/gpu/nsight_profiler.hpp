#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "sim/hardware/hardware_record.hpp"

namespace lanewise::sim {

/// Returns the command-line prefix that runs a program under Nsight Compute and writes its counters
/// to `log_path`.
std::vector<std::string> make_profiler_command(const std::filesystem::path& log_path);

/// Throws an InputError that includes the profiler's error lines if `log` lacks a counter.
HardwareCounters parse_profiler_log(std::string_view log);

}  // namespace lanewise::sim
