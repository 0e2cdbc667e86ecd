#pragma once

#include <vector>

#include "sim/advice/insertion_point_finder.hpp"

/// Proposes source edits that rewrite one statement, the most likely first. They are not tested.
namespace lanewise::sim {

/// Rewrites an update on `line`, such as `bins[i]++` or `*total += x`, as a call of an atomic.
std::vector<SourceEdit> propose_atomic_updates(const InsertionPointFinder& source, u32 line);

/// Lowers the count of a wait for copy groups on `line`, such as `__pipeline_wait_prior(2)`,
/// `cp_async_wait<kStages - 1>()` or `cp.async.wait_group 2`.
std::vector<SourceEdit> propose_wait_counts(const InsertionPointFinder& source, u32 line);

}  // namespace lanewise::sim
