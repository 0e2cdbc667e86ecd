#pragma once

#include "sim/check/finding.hpp"
#include "sim/check/race/access_record.hpp"
#include "sim/machine/launch.hpp"

namespace lanewise::sim {

/// Two conflicting accesses to one byte that are not ordered by happens-before.
struct DataRace {
  struct RaceAccess {
    AccessRecord record;
    ThreadId thread;
  };

  RaceAccess earlier;
  RaceAccess later;
  ptx::Space space = ptx::Space::Shared;
  u64 address = 0;
  /// The accesses are two lanes of one store instruction.
  bool is_same_instruction = false;
  /// Both accesses write the same value, so their order does not matter.
  bool is_same_value = false;
  /// The launch has clusters, and the threads are in different ones.
  bool is_across_clusters = false;
};

/// For a data race within one block: whether the access that executed later was intended to come
/// first. The intended order is the order in the code, unless the threads last synchronized between
/// the two accesses; then the race is loop-carried.
bool is_intended_order_reversed(const Program& program, const Finding& race);

/// Fills in `finding` for `race`. `happens_before` belongs to the block of the later access.
void describe_race(const Launch& launch, const HappensBefore& happens_before, const DataRace& race,
                   Finding& finding);

/// Replaces the advice to use `__syncwarp()` wherever other `findings` show that it is not enough.
void widen_warp_level_fixes(std::vector<Finding>& findings);

}  // namespace lanewise::sim
