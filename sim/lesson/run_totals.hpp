#pragma once

#include <span>

#include "sim/engine/simulation.hpp"
#include "sim/scenario/beat.hpp"
#include "sim/scenario/launch_setup.hpp"

namespace lanewise::sim {

/// The counts behind each RunMetric, accumulated over a run.
struct RunTotals {
  ExecutionCounters counters;
  /// Counted per lane.
  u64 shared_store_count = 0;
  /// Barrier releases.
  u64 barrier_count = 0;
  /// Counted per lane.
  u64 global_atomic_count = 0;
  u64 shuffle_count = 0;

  void add_events(std::span<const Event> events);
  /// RunMetric::LaneUtilization is a percentage.
  u64 get_metric(RunMetric metric) const;
};

struct FinishedRun {
  PreparedLaunch prepared;
  Simulation simulation;
  RunTotals totals;
};

}  // namespace lanewise::sim
