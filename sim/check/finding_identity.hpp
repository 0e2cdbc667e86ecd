#pragma once

#include <set>

#include "sim/check/finding.hpp"

namespace lanewise::sim {

/// The key that matches equivalent findings across runs of one module.
struct FindingIdentity {
  FindingKind kind = FindingKind::SharedRace;
  /// Without columns.
  std::set<ptx::Location> lines;

  friend auto operator<=>(const FindingIdentity&, const FindingIdentity&) = default;
};

inline FindingIdentity get_identity(const Finding& finding) {
  FindingIdentity identity{finding.kind};
  for (const FindingLocation& location : finding.locations)
    identity.lines.insert({location.source_location.file, location.source_location.line});
  return identity;
}

/// Whether `finding` is an error or warning about two unordered accesses.
inline bool is_race(const Finding& finding) {
  return is_fault(finding) && finding.locations.size() == 2 &&
         (finding.kind == FindingKind::SharedRace || finding.kind == FindingKind::GlobalRace ||
          finding.kind == FindingKind::LockstepReliance);
}

}  // namespace lanewise::sim
