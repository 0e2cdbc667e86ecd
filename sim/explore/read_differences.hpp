#pragma once

#include <map>
#include <optional>
#include <vector>

#include "sim/check/finding.hpp"
#include "sim/machine/launch.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

/// Where threads read different values under a schedule than under the default one. Labels have the
/// form "thread 3 reads 7 from s[4], not 9".
struct ReadDifferences {
  /// The first differing `activemask` of each source line, in execution order.
  std::vector<FindingLocation> active_masks;
  std::optional<FindingLocation> volatile_read;
  /// The first differing read of any kind; weak reads count only with `includes_weak_reads`.
  std::optional<FindingLocation> first_read;
  /// The last write to `watched_location`, and whether it was `volatile`.
  std::optional<FindingLocation> last_write;
  bool is_last_write_volatile = false;
  /// Whether two warps make `volatile` accesses to the same address.
  bool warps_share_volatile = false;

  /// An atomic whose return value or stored value depends on the order of atomics.
  std::optional<FindingLocation> order_dependent_atomic;
  std::optional<FindingLocation> any_atomic;
  /// A bounded sample of the global addresses that integer atomics add to, with their sizes.
  std::map<Address, u32> atomic_counters;
  /// A read of the clock, or a device `malloc`, whose results differ under any two schedules.
  std::optional<FindingLocation> nondeterministic_op;
};

/// Runs `launch` under the default schedule and under `schedule`, and compares each thread's reads.
ReadDifferences find_read_differences(
    const Launch& launch, const Schedule& schedule, bool includes_weak_reads,
    const std::optional<Finding::MemoryLocation>& watched_location);

}  // namespace lanewise::sim
