#pragma once

#include "sim/scenario/scenario.hpp"
#include "sim/scenario/toml_field.hpp"

namespace lanewise::sim {

/// Reads the [[beat]] tables. The variants of `scenario` must already be loaded.
std::vector<Beat> read_beats(const TomlField& tables, const Scenario& scenario);

}  // namespace lanewise::sim
