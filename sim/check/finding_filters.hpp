#pragma once

#include <vector>

#include "sim/check/finding.hpp"

namespace lanewise::sim {

/// Removes findings that another finding explains: a data race with an in-flight asynchronous copy,
/// and an uninitialized value from a read that races or is out of bounds.
void remove_derived_findings(std::vector<Finding>& findings);

/// Removes findings that have `// lanewise: ignore KIND` on one of their source lines. Findings of
/// `fatal_kind`, which ended the run, are kept: an unfinished run is never clean.
void apply_suppressions(const ptx::Module& module, std::optional<FindingKind> fatal_kind,
                        std::vector<Finding>& findings);

}  // namespace lanewise::sim
