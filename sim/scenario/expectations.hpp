#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/engine/simulation.hpp"
#include "sim/scenario/launch_setup.hpp"

namespace lanewise::sim {

inline constexpr std::string_view kCudaSuccess = "cudaSuccess";

/// The host-visible result of a launch, on the simulator or on a GPU.
struct LaunchOutcome {
  std::string cuda_error{kCudaSuccess};
  /// Keyed by name. Empty after a CUDA error, when a GPU's memory can no longer be read.
  std::map<std::string, TypedArray> buffers;
  std::string printf_output;
};

LaunchOutcome get_launch_outcome(const Machine& machine, const std::vector<KernelBuffer>& buffers);

/// A postcondition on the contents of one buffer.
struct BufferCondition {
  std::optional<DataSpec> equals;
  /// At least one element must differ.
  std::optional<DataSpec> differs_from;
  std::optional<DataSpec> at_least;
  std::optional<DataSpec> at_most;
  /// Two numbers compare equal if |actual - expected| <= `tolerance` * max(1, |expected|).
  double tolerance = 0;
  /// Where the condition was specified, such as "sum.toml:12".
  std::string input_location;
};
/// Keyed by buffer name.
using BufferConditions = std::map<std::string, BufferCondition>;

std::vector<std::string_view> get_finding_kind_names();
/// Ignores case. Throws an InputError that lists the kinds.
FindingKind parse_finding_kind(std::string_view name);

struct ExpectedFinding {
  FindingKind kind = FindingKind::SharedRace;
  /// If set, one of the finding's locations must be on this line.
  std::optional<u32> line;

  bool matches(const Finding& finding) const;
};

struct Expectations {
  BufferConditions outputs;
  /// Each must be reported, and no other error or warning may be.
  std::vector<ExpectedFinding> findings;
  /// The name of the CUDA error that the launch must end with.
  std::optional<std::string> cuda_error;
};

/// Compares as BufferCondition::tolerance describes. NaN matches NaN, and an infinity only itself.
bool is_close(Number actual, Number expected, double tolerance);

/// Describes the first mismatch, if any: "out[3] is 7, not 9 (2 of 64 elements)". Without
/// `tolerance`, bit patterns are compared.
std::optional<std::string> describe_difference(std::string_view name, const TypedArray& actual,
                                               const TypedArray& expected,
                                               std::optional<double> tolerance);

/// Returns a message for each failed condition. Throws InputError for a condition that names no
/// buffer or does not fit it.
std::vector<std::string> check_conditions(const BufferConditions& conditions,
                                          const LaunchOutcome& outcome);

/// Returns a message for each expectation that the finished `simulation` violates, so none if it
/// passes. Expected findings of a kind that is disabled in `checks` are not required.
std::vector<std::string> check_expectations(const Expectations& expected,
                                            const Simulation& simulation,
                                            const std::vector<KernelBuffer>& buffers,
                                            const EnabledChecks& checks = EnabledChecks::all());

}  // namespace lanewise::sim
