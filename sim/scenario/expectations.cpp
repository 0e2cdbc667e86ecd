#include "sim/scenario/expectations.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/machine/cuda_error_name.hpp"
#include "support/input_error.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

/// Describes the first element for which `predicate` is false.
template <class Predicate>
std::optional<std::string> describe_first_failure(std::string_view name, const TypedArray& actual,
                                                  const TypedArray& expected,
                                                  std::string_view relation,
                                                  const Predicate& predicate) {
  u64 first_index = 0;
  u64 failure_count = 0;
  for (u64 index = 0; index < actual.get_element_count(); ++index) {
    if (!predicate(index) && failure_count++ == 0) first_index = index;
  }
  if (failure_count == 0) return std::nullopt;

  std::string actual_text = actual.format_element(first_index);
  std::string expected_text = expected.format_element(first_index);
  if (actual_text == expected_text) {
    actual_text += fmt::format(" ({:#x})", actual.get_bits(first_index));
    expected_text += fmt::format(" ({:#x})", expected.get_bits(first_index));
  }
  std::string message =
      fmt::format("{}[{}] is {}, {} {}", name, first_index, actual_text, relation, expected_text);
  if (failure_count > 1)
    message += fmt::format(" ({} of {} elements)", failure_count, actual.get_element_count());
  return message;
}

void check_condition(std::string_view name, const TypedArray& actual,
                     const BufferCondition& condition, std::vector<std::string>& failures) {
  const auto generate_expected = [&](const DataSpec& data) {
    return generate_values(data, actual.type, actual.get_element_count());
  };
  const auto add_failure = [&](std::optional<std::string> failure) {
    if (failure) failures.push_back(std::move(*failure));
  };
  if (condition.equals) {
    add_failure(describe_difference(name, actual, generate_expected(*condition.equals),
                                    condition.tolerance));
  }
  if (condition.differs_from &&
      !describe_difference(name, actual, generate_expected(*condition.differs_from),
                           condition.tolerance)) {
    add_failure(fmt::format("{} equals the values that it must differ from", name));
  }
  if (condition.at_least) {
    const TypedArray bound = generate_expected(*condition.at_least);
    add_failure(describe_first_failure(name, actual, bound, "not at least", [&](u64 index) {
      return actual.get_number(index) >= bound.get_number(index);
    }));
  }
  if (condition.at_most) {
    const TypedArray bound = generate_expected(*condition.at_most);
    add_failure(describe_first_failure(name, actual, bound, "not at most", [&](u64 index) {
      return actual.get_number(index) <= bound.get_number(index);
    }));
  }
}

std::string format_line_suffix(std::optional<u32> line) {
  return line ? fmt::format(" on line {}", *line) : "";
}

void check_findings(const Expectations& expected, const std::vector<Finding>& findings,
                    const EnabledChecks& checks, std::vector<std::string>& failures) {
  for (const ExpectedFinding& expected_finding : expected.findings) {
    const auto is_match = [&](const Finding& finding) { return expected_finding.matches(finding); };
    if (checks.kinds.contains(expected_finding.kind) && std::ranges::none_of(findings, is_match)) {
      failures.push_back(fmt::format("no {} was found{}", get_name(expected_finding.kind),
                                     format_line_suffix(expected_finding.line)));
    }
  }
  for (const Finding& finding : findings) {
    const auto is_match = [&](const ExpectedFinding& expected_finding) {
      return expected_finding.matches(finding);
    };
    if (!is_fault(finding) || std::ranges::any_of(expected.findings, is_match)) {
      continue;
    }
    std::optional<u32> line;
    if (!finding.locations.empty()) line = finding.locations.back().source_location.line;
    failures.push_back(
        fmt::format("the {}{} is not declared", get_name(finding.kind), format_line_suffix(line)));
  }
}

}  // namespace

bool is_close(Number actual, Number expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance * std::max<Number>(1, std::abs(expected));
}

LaunchOutcome get_launch_outcome(const Machine& machine, const std::vector<KernelBuffer>& buffers) {
  LaunchOutcome outcome{.cuda_error = std::string(get_cuda_error_name(machine)),
                        .printf_output = machine.get_printf_output()};
  if (outcome.cuda_error != kCudaSuccess) return outcome;
  for (const KernelBuffer& buffer : buffers)
    outcome.buffers[buffer.name] = buffer.read(machine.get_memory());
  return outcome;
}

std::vector<std::string_view> get_finding_kind_names() {
  std::vector<std::string_view> names;
  for (const FindingKind kind : get_all_finding_kinds()) names.push_back(get_name(kind));
  return names;
}

FindingKind parse_finding_kind(std::string_view name) {
  const std::vector<std::string_view> names = get_finding_kind_names();
  return *find_finding_kind(names[parse_choice_index("finding kind", name, names)]);
}

bool ExpectedFinding::matches(const Finding& finding) const {
  const auto is_on_line = [&](const FindingLocation& finding_location) {
    return finding_location.source_location.line == line;
  };
  return finding.kind == kind && (!line || std::ranges::any_of(finding.locations, is_on_line));
}

std::optional<std::string> describe_difference(std::string_view name, const TypedArray& actual,
                                               const TypedArray& expected,
                                               std::optional<double> tolerance) {
  if (actual == expected) return std::nullopt;
  if (actual.type != expected.type || actual.get_element_count() != expected.get_element_count()) {
    return fmt::format("{} is {}[{}], not {}[{}]", name, ptx::get_name(actual.type),
                       actual.get_element_count(), ptx::get_name(expected.type),
                       expected.get_element_count());
  }
  return describe_first_failure(name, actual, expected, "not", [&](u64 index) {
    return tolerance ? is_close(actual.get_number(index), expected.get_number(index), *tolerance)
                     : actual.get_bits(index) == expected.get_bits(index);
  });
}

std::vector<std::string> check_conditions(const BufferConditions& conditions,
                                          const LaunchOutcome& outcome) {
  std::vector<std::string> failures;
  for (const auto& [name, condition] : conditions) {
    if (outcome.cuda_error != kCudaSuccess) {
      failures.push_back(fmt::format("{} cannot be read after {}", name, outcome.cuda_error));
      continue;
    }
    with_error_context(condition.input_location, [&] {
      const auto buffer = outcome.buffers.find(name);
      if (buffer == outcome.buffers.end()) {
        throw InputError(fmt::format("no buffer is named {}", name));
      }
      check_condition(name, buffer->second, condition, failures);
    });
  }
  return failures;
}

std::vector<std::string> check_expectations(const Expectations& expected,
                                            const Simulation& simulation,
                                            const std::vector<KernelBuffer>& buffers,
                                            const EnabledChecks& checks) {
  if (simulation.is_running()) return {"the kernel has not finished"};

  std::vector<KernelBuffer> checked_buffers = buffers;
  std::erase_if(checked_buffers, [&](const KernelBuffer& buffer) {
    return !expected.outputs.contains(buffer.name);
  });
  const LaunchOutcome outcome = get_launch_outcome(simulation.get_machine(), checked_buffers);

  std::vector<std::string> failures;
  check_findings(expected, simulation.get_findings(), checks, failures);
  if (expected.cuda_error && outcome.cuda_error != *expected.cuda_error) {
    failures.push_back(
        fmt::format("the launch ended with {}, not {}", outcome.cuda_error, *expected.cuda_error));
  }
  // A variant that expects a CUDA error may inherit output conditions from the top level, which do
  // not apply to it.
  if (expected.cuda_error.value_or(std::string(kCudaSuccess)) == kCudaSuccess) {
    std::ranges::move(check_conditions(expected.outputs, outcome), std::back_inserter(failures));
  }
  return failures;
}

}  // namespace lanewise::sim
