#pragma once

#include <memory>

#include "sim/machine/ids.hpp"

namespace lanewise::sim {

/// A block's index in start order. Unlike BlockId, it is small and dense.
using BlockSerial = Id<struct BlockSerialTag>;
/// Each block has its own logical time, which starts at 1 and advances whenever its threads
/// synchronize.
using LogicalTime = u32;

/// A vector clock: for each thread of the grid, the time up to which its accesses happen-before the
/// clock's owner. It is a persistent tree with structural sharing, so a copy is O(1) and a join
/// costs only as much as the two clocks differ.
class VectorClock {
 public:
  VectorClock() = default;
  /// A clock with `block_time` for every thread of `block`, and `lane_times` for the lanes of
  /// `warp`.
  VectorClock(BlockSerial block, LogicalTime block_time, WarpId warp,
              const Row<LogicalTime>& lane_times);

  bool empty() const { return !root_; }
  /// Compares pointers: true for copies, but may be false for equal clocks that were built
  /// separately.
  bool is_copy_of(const VectorClock& other) const { return root_ == other.root_; }
  /// The lanes of `warp` in `block` whose entry is at least `time`.
  LaneMask get_ordered_lanes(BlockSerial block, WarpId warp, LogicalTime time) const;
  void join(const VectorClock& other) {
    if (other.root_ && other.root_ != root_) join_slow_path(other);
  }

 private:
  struct Node;

  void join_slow_path(const VectorClock& other);

  std::shared_ptr<const Node> root_;
};

/// The lanes whose entry is at least `time`.
LaneMask get_lanes_at_least(const Row<LogicalTime>& times, LogicalTime time);
/// Sets `times` to the elementwise maximum of `times` and `other`.
void join_lane_times(Row<LogicalTime>& times, const Row<LogicalTime>& other);

}  // namespace lanewise::sim
