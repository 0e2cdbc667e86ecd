#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace lanewise::sim {

/// Nsight Compute's counts for loads and stores, defined as in ExecutionCounters.
struct HardwareCounters {
  u64 shared_wavefronts = 0;
  u64 global_sectors = 0;

  friend bool operator==(const HardwareCounters&, const HardwareCounters&) = default;
};

/// The results of repeating a launch with the same inputs.
struct RepeatStatistics {
  u64 run_count = 0;
  /// The runs that violated HardwareCriteria::expected_outputs, and those that violated the
  /// variant's property.
  u64 wrong_result_count = 0;
  u64 property_violation_count = 0;
  u64 distinct_outcome_count = 0;
  /// The `compute_criteria_hash` of the conditions that the runs were checked against.
  std::string criteria_hash;

  friend bool operator==(const RepeatStatistics&, const RepeatStatistics&) = default;
};

/// The result of one launch on a real GPU.
struct HardwareRun {
  /// For example "NVIDIA H100 80GB HBM3".
  std::string gpu_name;
  std::string driver_version;
  /// The `compute_launch_hash` of the launch, to detect a stale record.
  std::string launch_hash;
  /// Buffers that the kernel left unchanged are omitted.
  LaunchOutcome outcome;
  std::optional<HardwareCounters> counters;
  std::optional<RepeatStatistics> repeat_statistics;
  /// Why the requested `counters` could not be collected. A run with this error is never stored.
  std::string profiler_error;
};

/// The stored GPU runs of one scenario, keyed by variant name.
using HardwareRecord = std::map<std::string, HardwareRun>;

/// Returns "sum.hardware.json" in the directory of "sum.toml".
std::filesystem::path get_hardware_record_path(const Scenario& scenario);
/// Returns an empty record if `file` does not exist. Throws InputError if it is corrupt.
HardwareRecord read_hardware_record(const std::filesystem::path& file);
void write_hardware_record(const std::filesystem::path& file, const HardwareRecord& record);
/// Stores one variant's run, and drops those of variants that the scenario no longer has.
void update_hardware_record(const Scenario& scenario, const Variant& variant,
                            const HardwareRun& run);

}  // namespace lanewise::sim
