#pragma once

#include <functional>
#include <span>

#include "sim/check/name_formatting.hpp"
#include "sim/lesson/run_totals.hpp"

namespace lanewise::sim {

/// The data that a caption's placeholders can refer to.
struct CaptionContext {
  /// The state after the beat's step.
  const Machine& machine;
  std::span<const Event> events;
  /// The element of `events` that matched the beat's selector, if any.
  const Event* matched_event = nullptr;
  std::optional<Finding> finding;
  /// Takes a variant name, or "total" for the beat's own variant. Throws InputError.
  std::function<const FinishedRun&(std::string_view)> get_run;
};

/// Replaces each {placeholder} that docs/lessons.md lists. Throws InputError for an unknown one.
std::string expand_placeholders(std::string_view caption, const CaptionContext& context);

/// Returns the shared or global array called `name`. If there is none, throws an InputError that
/// lists the arrays.
NamedArray get_array_by_name(const Launch& launch, std::string_view name);

}  // namespace lanewise::sim
