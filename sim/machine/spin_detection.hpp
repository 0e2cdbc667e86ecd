#pragma once

#include <utility>
#include <vector>

#include "sim/machine/machine.hpp"
#include "support/dense_index_map.hpp"

namespace lanewise::sim {

// A loop that keeps reading the same values is waiting for another thread, so its lanes yield. If
// they return to an identical state with memory unchanged, they are parked. A run in which all
// lanes are parked or blocked is a deadlock, not merely slow.

/// Every loop yields after this many iterations, so that no lane starves.
inline constexpr u32 kYieldIntervalIterations = 1U << 14;

inline u64 hash_combine(u64 hash, u64 value) {
  return (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15U + 1;
}

inline void record_strong_read(LaneGroup& group, u32 offset, u64 value) {
  group.spin.read_hash = hash_combine(group.spin.read_hash + offset, value);
}

/// Returns the hash of the group's strong reads since the last call, or 0 if there were none.
inline u64 consume_read_hash(LaneGroup& group) { return std::exchange(group.spin.read_hash, 0); }

/// Call once after each backward jump of `group`: it updates the group's spin state.
inline bool should_yield(LaneGroup& group) {
  const u64 read_hash = consume_read_hash(group);
  const bool is_polling =
      read_hash != 0 && std::exchange(group.spin.previous_read_hash, read_hash) == read_hash;
  return is_polling || ++group.spin.iteration_count % kYieldIntervalIterations == 0;
}

/// Decides `should_yield` conservatively for all lane groups of a block at once. Block-batched
/// execution has no lane groups, and aborts wherever one of them might have yielded.
class BlockSpinDetector {
 public:
  void reset() {
    backward_jump_count_ = 0;
    read_indices_.clear();
    jump_counts_at_first_read_.clear();
  }

  /// Counts a backward jump by any lanes, and returns whether a group might yield at it because of
  /// its iteration count.
  bool may_yield_at_backward_jump() { return ++backward_jump_count_ >= kYieldIntervalIterations; }

  /// Call after each strong read of `warp`. Returns whether the warp has made the same read, with
  /// the same values, before an earlier backward jump.
  bool may_be_polling(WarpId warp, LaneGroup& group) {
    const u64 read_hash = consume_read_hash(group);
    if (read_hash == 0) return false;
    const u32 index = read_indices_.find_or_insert(read_hash + warp.value);
    if (index == jump_counts_at_first_read_.size())
      jump_counts_at_first_read_.push_back(backward_jump_count_);
    return jump_counts_at_first_read_[index] != backward_jump_count_;
  }

 private:
  u32 backward_jump_count_ = 0;
  /// Maps the hash of a warp's read to an index into `jump_counts_at_first_read_`.
  DenseIndexMap read_indices_;
  std::vector<u32> jump_counts_at_first_read_;
};

/// Records that `group` yields, and parks it if neither its state nor memory has changed since its
/// last yield.
void yield_group(const Machine& machine, const Warp& warp, LaneGroup& group);

/// Blocks `group` until memory changes.
inline void park_group(const Machine& machine, LaneGroup& group) {
  group.wait_reason = WaitReason::Memory;
  group.spin.memory_version = machine.get_memory_version();
}

/// Keeps the next yield from parking `group`, whose loop has an effect that its state does not
/// show.
inline void prevent_parking(LaneGroup& group) { group.spin.state_hash = 0; }

}  // namespace lanewise::sim
