#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/hardware/hardware_record.hpp"

namespace lanewise::sim {

enum class HardwareStatus : u8 { Match, Mismatch, Stale, Missing, ModelOnly };
/// Returns "match", "mismatch", "stale", "missing" or "model-only".
std::string_view get_name(HardwareStatus status);

/// The result of comparing a simulated launch with a GPU's run of it.
struct HardwareComparison {
  HardwareStatus status = HardwareStatus::Missing;
  /// Empty when there is no run to compare with.
  std::string gpu_name;
  /// For a mismatch: one message per difference.
  std::vector<std::string> differences;
  /// Whether only a property was compared, not the values.
  bool is_property_only = false;
  /// Further GPU measurements, present if the variant requests them.
  std::optional<HardwareCounters> counters;
  std::optional<RepeatStatistics> repeat_statistics;
  std::string profiler_error;

  /// Returns a sentence for each of `counters`, `profiler_error` and `repeat_statistics` that is
  /// set.
  std::vector<std::string> describe_measurements() const;
};

/// Whether `variant` is declared model-only, or uses lockstep scheduling or a non-default bank
/// layout, which no current GPU has.
bool is_model_only(const Variant& variant);

/// Compares `machine`, which has finished running `prepared`, with a GPU's `run` of the same
/// launch.
HardwareComparison compare_with_run(const HardwareCriteria& criteria,
                                    const PreparedLaunch& prepared, const Machine& machine,
                                    const HardwareRun& run);

/// Like `compare_with_run`, but uses the scenario's stored record, so it needs no GPU.
HardwareComparison compare_with_record(const Scenario& scenario, const Variant& variant,
                                       const PreparedLaunch& prepared, const Machine& machine);

}  // namespace lanewise::sim
