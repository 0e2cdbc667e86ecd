#pragma once

#include <map>
#include <optional>
#include <vector>

#include "sim/check/race/vector_clock.hpp"
#include "sim/machine/events.hpp"

namespace lanewise::sim {

/// The block, warp and logical time of an access.
struct AccessTimestamp {
  BlockSerial block;
  WarpId warp;
  LogicalTime time = 0;
};

/// One vector clock for each scope that it can be acquired at: block, device and cluster.
struct ScopedClock {
  VectorClock block;
  VectorClock device;
  /// Empty in a launch without clusters.
  VectorClock cluster;

  void join(const ScopedClock& other) {
    const bool are_scopes_equal = device.is_copy_of(block) && other.device.is_copy_of(other.block);
    block.join(other.block);
    if (are_scopes_equal) {
      device = block;
    } else {
      device.join(other.device);
    }
    cluster.join(other.cluster);
  }
};

/// The clocks that writes to one memory location have released, for reads of it to acquire.
struct ReleaseClocks {
  VectorClock device_clock;
  std::map<BlockId, VectorClock> cluster_clocks;
  std::map<BlockSerial, VectorClock> block_clocks;
  /// The thread whose later strong writes continue the release sequence.
  std::optional<ThreadId> releaser;
};
/// Keyed by address. Only locations used for synchronization (flags, locks, counters) have an
/// entry.
using ReleaseClockMap = std::map<u64, ReleaseClocks>;

/// The happens-before relation for the threads of one block. Block-wide barriers and full-mask
/// `__syncwarp` only advance an epoch; per-lane state and vector clocks are created only when finer
/// synchronization needs them.
class HappensBefore {
 public:
  HappensBefore() = default;
  /// For a block that has just started.
  HappensBefore(const Machine& machine, BlockId block, BlockSerial serial);

  BlockSerial get_serial() const { return serial_; }
  LogicalTime get_time() const { return time_; }
  /// The time up to which all accesses of the block, or of `warp`, happen-before the later accesses
  /// of that block or warp.
  LogicalTime get_block_epoch() const { return block_epoch_; }
  LogicalTime get_warp_epoch(WarpId warp) const {
    return std::max(block_epoch_, warps_[warp.value].epoch);
  }
  /// The first block of this block's cluster; empty if the cluster has only one block.
  std::optional<BlockId> get_cluster() const { return cluster_; }
  /// Whether an access of this block could ever happen-before an access of another block.
  bool has_released_to_device() const { return has_released_to_device_; }

  /// The lanes whose access at `earlier` happens-before the next access of every lane of `warp`.
  LaneMask get_lanes_ordered_before_warp(const AccessTimestamp& earlier, WarpId warp) const;
  /// The lanes among `candidates` whose access at `earlier` happens-before the next access of
  /// `lane` by per-lane synchronization or by program order.
  LaneMask get_lanes_ordered_before_lane(const AccessTimestamp& earlier, WarpId warp, u32 lane,
                                         LaneMask candidates) const;
  /// The lanes whose access at `earlier` would happen-before `lane` if it executed a device-scope
  /// fence.
  LaneMask get_lanes_ordered_by_fence(const AccessTimestamp& earlier, WarpId warp, u32 lane) const;
  /// The last block-wide barrier or `__syncwarp` that threads `a` and `b` of this block both
  /// passed.
  std::optional<Pc> find_last_common_sync(ThreadId a, ThreadId b) const;

  void on_sync_warp(const Actor& actor, LaneMask members);
  void on_barrier_arrival(const BarrierArrivalEvent& event);
  void on_barrier_release(const BarrierReleaseEvent& event);
  void on_fence(const FenceEvent& event);
  /// Applies the acquire and release effects of `event`. `release_clocks` is the map for its state
  /// space.
  void on_access(const AccessEvent& event, ReleaseClockMap& release_clocks);
  /// For a block that has exited: removes its block-scope releases from the global-memory map
  /// `release_clocks`.
  void remove_block_releases(ReleaseClockMap& release_clocks) const;

 private:
  /// Barriers propagate all three clocks, so one thread may execute the fence and another set the
  /// flag.
  struct ClockState {
    VectorClock acquired;
    /// The accesses before the last fence. The next strong write releases them.
    ScopedClock pending_release;
    /// The releases that strong reads have observed. The next fence acquires them.
    ScopedClock pending_acquire;

    void join(const ClockState& other);
  };
  /// Lanes of a warp that share one clock state, apart from each lane's program order.
  struct LaneClockGroup {
    LaneMask lanes;
    ClockState clocks;
    /// The time at which the group last synchronized with each lane of its warp, directly or
    /// transitively.
    Row<LogicalTime> sync_times{};
    /// For each scope, the time up to which each lane's own accesses are part of
    /// `clocks.pending_release`.
    LogicalTime block_fence_time = 0;
    LogicalTime cluster_fence_time = 0;
    LogicalTime device_fence_time = 0;
  };
  struct WarpClocks {
    LogicalTime epoch = 0;
    ClockState clocks;
    /// Disjoint. A lane that is in no group has only the clocks of its warp and block.
    std::vector<LaneClockGroup> clock_groups;
    std::optional<Pc> last_sync_site;
    LaneMask last_sync_members;
  };

  bool spans_cluster(Scope scope) const { return cluster_ && scope >= Scope::Cluster; }
  const LaneClockGroup* find_clock_group(WarpId warp, u32 lane) const;
  /// Returns a group of exactly those `lanes` that share the clock state of the first one,
  /// splitting a group if necessary.
  LaneClockGroup& split_clock_group(WarpId warp, LaneMask lanes);
  /// The join of the per-lane clocks of `lanes`, without the clocks of their warp and block.
  ClockState join_lane_clocks(WarpId warp, LaneMask lanes) const;
  /// The clock of all that happens-before the next access of `lane`, with its own accesses only up
  /// to `lane_time`.
  VectorClock get_lane_clock(WarpId warp, u32 lane, LogicalTime lane_time) const;
  ScopedClock get_pending_release(WarpId warp, u32 lane) const;
  /// The clock that a fence at `scope` would acquire for `lane`.
  VectorClock get_pending_acquire(WarpId warp, u32 lane, Scope scope) const;
  void release_to_barrier(WarpId warp, u32 barrier);
  void acquire_from_location(const AccessEvent& event, u32 lane, const ReleaseClocks& clocks);
  void release_to_location(const AccessEvent& event, u32 lane, ReleaseClockMap& release_clocks);

  BlockSerial serial_;
  LogicalTime time_ = 1;
  /// Every access of the block up to this time happens-before every later one.
  LogicalTime block_epoch_ = 0;
  ClockState block_clocks_;
  std::vector<WarpClocks> warps_;
  /// For each barrier that only some warps participate in, the join of the clocks that have
  /// arrived.
  std::map<u32, ClockState> barrier_clocks_;
  std::optional<Pc> last_arrival_site_;
  std::optional<Pc> last_barrier_site_;
  std::optional<BlockId> cluster_;
  /// The global addresses that this block has released to.
  std::vector<u64> released_addresses_;
  bool has_fenced_ = false;
  bool has_released_to_device_ = false;
};

}  // namespace lanewise::sim
