#pragma once

#include <optional>

#include "sim/engine/simulation.hpp"

namespace lanewise::sim {

/// Explains why `other`, a finished run under `schedule`, has a different result than `reference`,
/// the finished default run: an error or a warning, or a note if the order of atomics explains it.
/// Returns nullopt if the results are equal, if either run ended in a fault, or if a comment
/// suppresses the finding.
std::optional<Finding> classify_result_difference(const Launch& launch, const Simulation& reference,
                                                  const Schedule& schedule,
                                                  const Simulation& other);

}  // namespace lanewise::sim
