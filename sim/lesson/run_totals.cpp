#include "sim/lesson/run_totals.hpp"

#include <algorithm>

namespace lanewise::sim {

void RunTotals::add_events(std::span<const Event> events) {
  for (const Event& event : events) {
    barrier_count += std::holds_alternative<BarrierReleaseEvent>(event) ? 1 : 0;
    if (const auto* collective = std::get_if<CollectiveEvent>(&event)) {
      shuffle_count += collective->kind == OpKind::Shuffle ? 1 : 0;
    }
    if (const auto* access = std::get_if<AccessEvent>(&event)) {
      const bool is_shared = access->space == ptx::Space::Shared;
      if (access->kind == AccessKind::Atomic && !is_shared)
        global_atomic_count += access->actor.lanes.count();
      if (access->kind == AccessKind::Write && is_shared)
        shared_store_count += access->actor.lanes.count();
    }
  }
}

u64 RunTotals::get_metric(RunMetric metric) const {
  const u64 lane_slot_count = std::max<u64>(counters.warp_instructions, 1) * kWarpSize;
  switch (metric) {
    case RunMetric::Instructions: return counters.warp_instructions;
    case RunMetric::LaneUtilization:
      return (100 * counters.thread_instructions + lane_slot_count / 2) / lane_slot_count;
    case RunMetric::Wavefronts: return counters.shared_wavefronts;
    case RunMetric::Sectors: return counters.global_sectors;
    case RunMetric::Stores: return shared_store_count;
    case RunMetric::Barriers: return barrier_count;
    case RunMetric::Atomics: return global_atomic_count;
    case RunMetric::Shuffles: return shuffle_count;
  }
  return 0;
}

}  // namespace lanewise::sim
