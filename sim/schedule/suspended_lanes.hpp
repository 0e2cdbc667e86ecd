#pragma once

#include <optional>
#include <vector>

#include "sim/machine/machine.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

/// The next move of the lanes that `entry` names, or nullopt if they cannot move.
std::optional<Move> find_scripted_move(const Machine& machine, const ScriptEntry& entry);

/// The lanes that a script has suspended with Hold or Stall. They still run when no other lane
/// makes progress.
class SuspendedLanes {
 public:
  bool empty() const { return suspensions_.empty(); }
  /// Suspends the lanes of a Hold or Stall `entry`, from `current_step` on.
  void add(const ScriptEntry& entry, u64 current_step);
  void remove_expired(u64 current_step);
  LaneMask get_lanes(BlockId block, WarpId warp) const;

  /// Records that lanes which are not spin-waiting have been scheduled.
  void record_progress() { has_progress_ = true; }
  void record_block_start(u64 current_step) { timeout_start_step_ = current_step; }
  /// Call after every block has had a time slice. Returns a move of suspended lanes if they must
  /// run now.
  std::optional<Move> finish_pass(const Machine& machine);

 private:
  std::vector<ScriptEntry> suspensions_;
  bool has_progress_ = false;
  u64 timeout_start_step_ = 0;
};

}  // namespace lanewise::sim
