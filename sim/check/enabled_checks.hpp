#pragma once

#include <set>
#include <string_view>

#include "sim/check/finding.hpp"

namespace lanewise::sim {

/// The kinds of finding to check for. Faults that the machine itself detects are always reported.
struct EnabledChecks {
  std::set<FindingKind> kinds;

  static EnabledChecks all();
  /// Parses "all", "none", or a comma-separated list of kinds. Throws InputError.
  static EnabledChecks parse(std::string_view list);

  bool contains(FindingKind kind) const { return kinds.contains(kind); }
};

}  // namespace lanewise::sim
