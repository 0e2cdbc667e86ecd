#include "sim/hardware/hardware_comparison.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "sim/check/name_formatting.hpp"
#include "sim/hardware/launch_hash.hpp"
#include "sim/schedule/policy_info.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

/// The order of printf output depends on the schedule.
std::vector<std::string_view> get_sorted_lines(std::string_view text) {
  std::vector<std::string_view> lines = split_and_trim(text, '\n');
  std::ranges::sort(lines);
  return lines;
}

void compare_printf_output(std::string_view simulated, std::string_view measured,
                           std::vector<std::string>& differences) {
  const std::vector<std::string_view> simulated_lines = get_sorted_lines(simulated);
  const std::vector<std::string_view> measured_lines = get_sorted_lines(measured);
  const auto [simulated_line, measured_line] =
      std::ranges::mismatch(simulated_lines, measured_lines);
  if (simulated_line == simulated_lines.end() && measured_line == measured_lines.end()) return;
  // In sorted order, the smaller of the two lines is the one that the other side lacks.
  const bool is_extra_in_simulator =
      measured_line == measured_lines.end() ||
      (simulated_line != simulated_lines.end() && *simulated_line < *measured_line);
  differences.push_back(
      fmt::format("the printf output differs from the GPU's: the {} has the additional line {:?}",
                  is_extra_in_simulator ? "simulator" : "GPU",
                  is_extra_in_simulator ? *simulated_line : *measured_line));
}

std::vector<std::string> compare_outcomes(const HardwareCriteria& criteria,
                                          const LaunchOutcome& simulated,
                                          const LaunchOutcome& measured) {
  if (simulated.cuda_error != measured.cuda_error) {
    return {fmt::format("the launch ends with {} in the simulator, but with {} on the GPU",
                        simulated.cuda_error, measured.cuda_error)};
  }

  std::vector<std::string> differences;
  if (criteria.kind == HardwareCriteria::Kind::Property) {
    for (const std::string& failure : check_conditions(criteria.property_conditions, simulated)) {
      differences.push_back(fmt::format("the property fails in the simulator: {}", failure));
    }
    for (const std::string& failure : check_conditions(criteria.property_conditions, measured)) {
      differences.push_back(fmt::format("the property fails on the GPU: {}", failure));
    }
    return differences;
  }

  std::optional<double> tolerance;
  if (criteria.kind == HardwareCriteria::Kind::Tolerance) tolerance = criteria.tolerance;
  for (const auto& [name, values] : simulated.buffers) {
    if (const auto failure =
            describe_difference(name, values, measured.buffers.at(name), tolerance)) {
      differences.push_back(fmt::format("compared with the GPU, {}", *failure));
    }
  }
  if (!tolerance && simulated.cuda_error == kCudaSuccess)
    compare_printf_output(simulated.printf_output, measured.printf_output, differences);
  return differences;
}

void check_repeat_statistics(const HardwareCriteria& criteria, const RepeatStatistics& statistics,
                             std::vector<std::string>& differences) {
  if (statistics.property_violation_count > 0) {
    differences.push_back(fmt::format("the property fails on the GPU in {} of {} runs",
                                      statistics.property_violation_count, statistics.run_count));
  }
  if (criteria.kind == HardwareCriteria::Kind::Exact && statistics.distinct_outcome_count > 1) {
    differences.push_back(
        fmt::format("the GPU gives {} different results in {} runs; specify hardware.property",
                    statistics.distinct_outcome_count, statistics.run_count));
  }
}

void compare_counters(const ExecutionCounters& simulated, const HardwareCounters& measured,
                      std::vector<std::string>& differences) {
  const auto compare_counter = [&](std::string_view counter_name, u64 simulated_count,
                                   u64 measured_count) {
    if (simulated_count == measured_count) return;
    differences.push_back(fmt::format("{} {} in the simulator, but Nsight Compute counts {}",
                                      simulated_count, counter_name, measured_count));
  };
  compare_counter("shared wavefronts", simulated.shared_wavefronts, measured.shared_wavefronts);
  compare_counter("global sectors", simulated.global_sectors, measured.global_sectors);
}

/// Other schedules split warps into more lane groups than a GPU does, which inflates the access
/// counts.
bool has_hardware_convergence(const Schedule& schedule) {
  return schedule.policy == Policy::Independent && schedule.script.empty();
}

bool is_up_to_date(const HardwareRun& run, const Variant& variant, const PreparedLaunch& prepared) {
  const HardwareCriteria& criteria = variant.hardware_criteria;
  return run.launch_hash == compute_launch_hash(variant.setup, prepared) &&
         (!criteria.compares_counters || run.counters) &&
         (criteria.repeat_count == 0 ||
          (run.repeat_statistics && run.repeat_statistics->run_count == criteria.repeat_count &&
           run.repeat_statistics->criteria_hash == compute_criteria_hash(criteria, prepared)));
}

}  // namespace

std::vector<std::string> HardwareComparison::describe_measurements() const {
  std::vector<std::string> sentences;
  if (counters) {
    sentences.push_back(fmt::format("Nsight Compute counts {} and {}.",
                                    format_count(counters->shared_wavefronts, "shared wavefront"),
                                    format_count(counters->global_sectors, "global sector")));
  }
  if (!profiler_error.empty()) sentences.push_back("Counters were not compared: " + profiler_error);
  if (repeat_statistics) {
    sentences.push_back(fmt::format(
        "The GPU was wrong in {} of {}{}.", repeat_statistics->wrong_result_count,
        format_count(repeat_statistics->run_count, "run"),
        repeat_statistics->distinct_outcome_count > 1
            ? fmt::format(", with {} different results", repeat_statistics->distinct_outcome_count)
            : ""));
  }
  return sentences;
}

std::string_view get_name(HardwareStatus status) {
  constexpr std::array<std::string_view, 5> kNames = {"match", "mismatch", "stale", "missing",
                                                      "model-only"};
  return kNames[static_cast<std::size_t>(status)];
}

bool is_model_only(const Variant& variant) {
  return variant.hardware_criteria.kind == HardwareCriteria::Kind::ModelOnly ||
         get_warp_model(variant.setup.schedule.policy) == WarpModel::Lockstep ||
         variant.setup.bank_layout != BankLayout{};
}

HardwareComparison compare_with_run(const HardwareCriteria& criteria,
                                    const PreparedLaunch& prepared, const Machine& machine,
                                    const HardwareRun& run) {
  LaunchOutcome measured = run.outcome;
  for (const KernelBuffer& buffer : prepared.buffers) {
    if (!measured.buffers.contains(buffer.name)) {
      measured.buffers[buffer.name] = buffer.read(prepared.launch.memory);
    }
  }
  HardwareComparison comparison{
      HardwareStatus::Match, run.gpu_name,
      compare_outcomes(criteria, get_launch_outcome(machine, prepared.buffers), measured)};
  comparison.is_property_only = criteria.kind == HardwareCriteria::Kind::Property;
  if (criteria.compares_counters && has_hardware_convergence(prepared.schedule)) {
    comparison.counters = run.counters;
    comparison.profiler_error = run.profiler_error;
  }
  if (criteria.repeat_count > 0) comparison.repeat_statistics = run.repeat_statistics;
  if (comparison.counters)
    compare_counters(machine.get_counters(), *comparison.counters, comparison.differences);
  if (comparison.repeat_statistics)
    check_repeat_statistics(criteria, *comparison.repeat_statistics, comparison.differences);
  if (!comparison.differences.empty()) comparison.status = HardwareStatus::Mismatch;
  return comparison;
}

HardwareComparison compare_with_record(const Scenario& scenario, const Variant& variant,
                                       const PreparedLaunch& prepared, const Machine& machine) {
  if (is_model_only(variant) || machine.get_warp_model() == WarpModel::Lockstep) {
    return {HardwareStatus::ModelOnly};
  }
  if (scenario.is_implicit) return {HardwareStatus::Missing};

  const HardwareRecord record = read_hardware_record(get_hardware_record_path(scenario));
  const auto entry = record.find(variant.name);
  if (entry == record.end()) return {HardwareStatus::Missing};
  const HardwareRun& run = entry->second;
  if (!is_up_to_date(run, variant, prepared)) return {HardwareStatus::Stale, run.gpu_name};
  return compare_with_run(variant.hardware_criteria, prepared, machine, run);
}

}  // namespace lanewise::sim
