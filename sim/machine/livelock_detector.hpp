#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include "sim/machine/machine.hpp"

namespace lanewise::sim {

/// Returns the step of the next livelock check. Checks run each time the step count doubles.
inline u64 get_next_livelock_check(u64 step_count) {
  return std::max(std::bit_ceil(step_count + 1), u64{1} << 21U);
}

/// Runs a copy of `machine` ahead, and returns a fault if every runnable thread only revisits
/// earlier states. The state is the inputs of the loop's exit slice (see compute_exit_slice), so a
/// loop that counts its iterations or reads the clock is also a livelock, unless that value can end
/// it.
std::optional<Fault> find_livelock(const Machine& machine, BlockId running_block);

}  // namespace lanewise::sim
