#include "sim/check/race/happens_before.hpp"

#include <algorithm>
#include <bit>

#include "sim/machine/cluster_position.hpp"
#include "sim/machine/machine.hpp"

namespace lanewise::sim {
namespace {

bool is_acquire(Ordering ordering) {
  return ordering == Ordering::Acquire || ordering == Ordering::AcquireRelease;
}

bool is_release(Ordering ordering) {
  return ordering == Ordering::Release || ordering == Ordering::AcquireRelease;
}

template <class Callback>
void for_each_warp(u32 warp_mask, Callback callback) {
  for (; warp_mask != 0; warp_mask &= warp_mask - 1)
    callback(WarpId{static_cast<u32>(std::countr_zero(warp_mask))});
}

Row<LogicalTime> make_lane_times(LogicalTime time, LaneMask lanes = LaneMask::all()) {
  Row<LogicalTime> times{};
  for (const u32 lane : lanes) times[lane] = time;
  return times;
}

}  // namespace

HappensBefore::HappensBefore(const Machine& machine, BlockId block, BlockSerial serial)
    : serial_(serial), warps_(machine.get_launch().get_warps_per_block()) {
  if (machine.get_launch().get_cluster_size().count() > 1) {
    cluster_ = ClusterPosition(machine.get_launch(), *machine.find_block(block)).get_peer_id(0);
  }
}

void HappensBefore::ClockState::join(const ClockState& other) {
  acquired.join(other.acquired);
  pending_release.join(other.pending_release);
  pending_acquire.join(other.pending_acquire);
}

LaneMask HappensBefore::get_lanes_ordered_before_warp(const AccessTimestamp& earlier,
                                                      WarpId warp) const {
  const WarpClocks& state = warps_[warp.value];
  if (earlier.block == serial_ &&
      (earlier.time <= block_epoch_ || (earlier.warp == warp && earlier.time <= state.epoch))) {
    return LaneMask::all();
  }
  return block_clocks_.acquired.get_ordered_lanes(earlier.block, earlier.warp, earlier.time) |
         state.clocks.acquired.get_ordered_lanes(earlier.block, earlier.warp, earlier.time);
}

LaneMask HappensBefore::get_lanes_ordered_before_lane(const AccessTimestamp& earlier, WarpId warp,
                                                      u32 lane, LaneMask candidates) const {
  const bool is_same_warp = earlier.block == serial_ && earlier.warp == warp;
  LaneMask ordered_lanes = is_same_warp ? candidates & LaneMask::from_lane(lane) : LaneMask();
  const LaneClockGroup* group = find_clock_group(warp, lane);
  if (group == nullptr) return ordered_lanes;
  for (const u32 other : is_same_warp ? candidates : LaneMask()) {
    if (group->sync_times[other] >= earlier.time) ordered_lanes |= LaneMask::from_lane(other);
  }
  if (ordered_lanes == candidates) return ordered_lanes;
  return ordered_lanes | (candidates & group->clocks.acquired.get_ordered_lanes(
                                           earlier.block, earlier.warp, earlier.time));
}

LaneMask HappensBefore::get_lanes_ordered_by_fence(const AccessTimestamp& earlier, WarpId warp,
                                                   u32 lane) const {
  return get_pending_acquire(warp, lane, Scope::Device)
      .get_ordered_lanes(earlier.block, earlier.warp, earlier.time);
}

std::optional<Pc> HappensBefore::find_last_common_sync(ThreadId a, ThreadId b) const {
  const WarpClocks& warp = warps_[a.warp.value];
  const bool are_both_members = a.warp == b.warp && warp.last_sync_members.contains(a.lane) &&
                                warp.last_sync_members.contains(b.lane);
  return are_both_members ? warp.last_sync_site : last_barrier_site_;
}

const HappensBefore::LaneClockGroup* HappensBefore::find_clock_group(WarpId warp, u32 lane) const {
  for (const LaneClockGroup& group : warps_[warp.value].clock_groups) {
    if (group.lanes.contains(lane)) return &group;
  }
  return nullptr;
}

HappensBefore::LaneClockGroup& HappensBefore::split_clock_group(WarpId warp, LaneMask lanes) {
  std::vector<LaneClockGroup>& groups = warps_[warp.value].clock_groups;
  LaneMask ungrouped = lanes;
  for (LaneClockGroup& group : groups) {
    ungrouped -= group.lanes;
    if (!group.lanes.contains(lanes.get_first_lane())) continue;
    if (lanes.contains_all(group.lanes)) return group;
    LaneClockGroup new_group = group;
    new_group.lanes &= lanes;
    group.lanes -= lanes;
    return groups.emplace_back(std::move(new_group));
  }
  return groups.emplace_back(LaneClockGroup{ungrouped});
}

HappensBefore::ClockState HappensBefore::join_lane_clocks(WarpId warp, LaneMask lanes) const {
  ClockState joined;
  for (const LaneClockGroup& group : warps_[warp.value].clock_groups) {
    if (!group.lanes.intersects(lanes)) continue;
    joined.join(group.clocks);
    const auto make_group_clock = [&](LogicalTime time) {
      return time == 0 ? VectorClock()
                       : VectorClock(serial_, 0, warp, make_lane_times(time, group.lanes & lanes));
    };
    const VectorClock block_clock = make_group_clock(group.block_fence_time);
    joined.pending_release.join({block_clock,
                                 group.device_fence_time == group.block_fence_time
                                     ? block_clock
                                     : make_group_clock(group.device_fence_time),
                                 make_group_clock(group.cluster_fence_time)});
  }
  return joined;
}

VectorClock HappensBefore::get_lane_clock(WarpId warp, u32 lane, LogicalTime lane_time) const {
  const WarpClocks& state = warps_[warp.value];
  Row<LogicalTime> times = make_lane_times(state.epoch);
  times[lane] = std::max(times[lane], lane_time);
  VectorClock clock = block_clocks_.acquired;
  clock.join(state.clocks.acquired);
  if (const LaneClockGroup* group = find_clock_group(warp, lane)) {
    join_lane_times(times, group->sync_times);
    clock.join(group->clocks.acquired);
  }
  clock.join(VectorClock(serial_, block_epoch_, warp, times));
  return clock;
}

ScopedClock HappensBefore::get_pending_release(WarpId warp, u32 lane) const {
  ScopedClock clocks = join_lane_clocks(warp, LaneMask::from_lane(lane)).pending_release;
  clocks.join(warps_[warp.value].clocks.pending_release);
  clocks.join(block_clocks_.pending_release);
  return clocks;
}

void HappensBefore::on_sync_warp(const Actor& actor, LaneMask members) {
  WarpClocks& warp = warps_[actor.warp.value];
  if (members.is_full()) {
    if (!warp.clock_groups.empty()) warp.clocks.join(join_lane_clocks(actor.warp, members));
    warp.clock_groups.clear();
    warp.epoch = time_;
  } else {
    LaneClockGroup synced_group{members, join_lane_clocks(actor.warp, members),
                                make_lane_times(time_, members)};
    for (LaneClockGroup& group : warp.clock_groups) {
      if (group.lanes.intersects(members))
        join_lane_times(synced_group.sync_times, group.sync_times);
      group.lanes -= members;
    }
    std::erase_if(warp.clock_groups,
                  [](const LaneClockGroup& group) { return group.lanes.none(); });
    warp.clock_groups.push_back(std::move(synced_group));
  }
  warp.last_sync_site = actor.site;
  warp.last_sync_members = members;
  ++time_;
}

void HappensBefore::release_to_barrier(WarpId warp, u32 barrier) {
  ClockState& barrier_clocks = barrier_clocks_[barrier];
  barrier_clocks.join(warps_[warp.value].clocks);
  barrier_clocks.join(join_lane_clocks(warp, LaneMask::all()));
  barrier_clocks.acquired.join(VectorClock(serial_, 0, warp, make_lane_times(time_)));
}

void HappensBefore::on_barrier_arrival(const BarrierArrivalEvent& event) {
  last_arrival_site_ = event.actor.site;
  // A waiting warp executes nothing until the barrier releases, so its clocks are joined then.
  if (event.is_blocking) return;
  release_to_barrier(event.actor.warp, event.barrier_id);
  ++time_;
}

void HappensBefore::on_barrier_release(const BarrierReleaseEvent& event) {
  if (event.is_block_wide) {
    for (u32 index = 0; index < warps_.size(); ++index) {
      WarpClocks& warp = warps_[index];
      if (warp.epoch == 0 && warp.clock_groups.empty()) continue;
      if (!warp.clock_groups.empty())
        block_clocks_.join(join_lane_clocks(WarpId{index}, LaneMask::all()));
      block_clocks_.join(warp.clocks);
      warp = {};
    }
    block_epoch_ = time_;
    last_barrier_site_ = last_arrival_site_;
  } else {
    for_each_warp(event.waiting_warp_mask,
                  [&](WarpId warp) { release_to_barrier(warp, event.barrier_id); });
    for_each_warp(event.waiting_warp_mask, [&](WarpId warp) {
      warps_[warp.value] = {time_, barrier_clocks_[event.barrier_id]};
    });
  }
  barrier_clocks_.erase(event.barrier_id);
  ++time_;
}

VectorClock HappensBefore::get_pending_acquire(WarpId warp, u32 lane, Scope scope) const {
  ScopedClock observed = block_clocks_.pending_acquire;
  observed.join(warps_[warp.value].clocks.pending_acquire);
  if (const LaneClockGroup* group = find_clock_group(warp, lane))
    observed.join(group->clocks.pending_acquire);
  if (spans_cluster(scope)) observed.block.join(observed.cluster);
  if (scope >= Scope::Device) observed.block.join(observed.device);
  return observed.block;
}

void HappensBefore::on_fence(const FenceEvent& event) {
  const WarpId warp = event.actor.warp;
  for (LaneMask remaining = event.actor.lanes; remaining.any();) {
    const u32 lane = remaining.get_first_lane();
    LaneClockGroup& group = split_clock_group(warp, remaining);
    remaining -= group.lanes;
    ClockState& state = group.clocks;
    if (is_acquire(event.ordering))
      state.acquired.join(get_pending_acquire(warp, lane, event.scope));
    if (!is_release(event.ordering)) continue;
    state.pending_release.block = get_lane_clock(warp, lane, 0);
    group.block_fence_time = time_;
    if (spans_cluster(event.scope)) {
      state.pending_release.cluster = state.pending_release.block;
      group.cluster_fence_time = time_;
    }
    if (event.scope < Scope::Device) continue;
    state.pending_release.device = state.pending_release.block;
    group.device_fence_time = time_;
  }
  has_fenced_ = true;
  ++time_;
}

void HappensBefore::acquire_from_location(const AccessEvent& event, u32 lane,
                                          const ReleaseClocks& clocks) {
  ClockState& state = split_clock_group(event.actor.warp, LaneMask::from_lane(lane)).clocks;
  ScopedClock observed;
  if (const auto it = clocks.block_clocks.find(serial_); it != clocks.block_clocks.end()) {
    observed.block = it->second;
  }
  if (spans_cluster(event.scope) && clocks.cluster_clocks.contains(*cluster_)) {
    observed.cluster = clocks.cluster_clocks.at(*cluster_);
  }
  if (event.scope >= Scope::Device) observed.device = clocks.device_clock;
  if (is_acquire(event.ordering)) {
    state.acquired.join(observed.block);
    state.acquired.join(observed.cluster);
    state.acquired.join(observed.device);
  } else {
    state.pending_acquire.join(observed);
  }
}

void HappensBefore::release_to_location(const AccessEvent& event, u32 lane,
                                        ReleaseClockMap& release_clocks) {
  const u64 address = event.base.value + event.offsets[lane];
  const ThreadId thread = event.actor.get_thread_id(lane);
  const bool is_strong = event.ordering != Ordering::Weak;
  // An atomic continues the release sequence of earlier writes. A store ends it, unless it is a
  // strong store by the releasing thread.
  if (event.kind == AccessKind::Write) {
    const auto it = release_clocks.find(address);
    if (it != release_clocks.end() && !(is_strong && it->second.releaser == thread))
      release_clocks.erase(it);
  }

  ScopedClock released;
  if (is_release(event.ordering)) {
    released.block = released.device = get_lane_clock(thread.warp, lane, time_);
    if (cluster_) released.cluster = released.block;
  } else if (is_strong && has_fenced_) {
    released = get_pending_release(thread.warp, lane);
  }
  if (released.block.empty()) return;

  ReleaseClocks& clocks = release_clocks[address];
  if (event.space != ptx::Space::Shared && !clocks.block_clocks.contains(serial_))
    released_addresses_.push_back(address);
  clocks.block_clocks[serial_].join(released.block);
  if (is_release(event.ordering)) clocks.releaser = thread;
  if (event.space == ptx::Space::Shared) return;
  if (spans_cluster(event.scope) && !released.cluster.empty()) {
    clocks.cluster_clocks[*cluster_].join(released.cluster);
    has_released_to_device_ = true;
  }
  if (event.scope >= Scope::Device && !released.device.empty()) {
    clocks.device_clock.join(released.device);
    has_released_to_device_ = true;
  }
}

void HappensBefore::remove_block_releases(ReleaseClockMap& release_clocks) const {
  for (const u64 address : released_addresses_) {
    const auto found = release_clocks.find(address);
    if (found == release_clocks.end()) continue;
    ReleaseClocks& clocks = found->second;
    clocks.block_clocks.erase(serial_);
    if (clocks.block_clocks.empty() && clocks.cluster_clocks.empty() && clocks.device_clock.empty())
      release_clocks.erase(found);
  }
}

void HappensBefore::on_access(const AccessEvent& event, ReleaseClockMap& release_clocks) {
  const bool is_strong = event.ordering != Ordering::Weak;
  const bool may_release =
      is_strong && event.kind != AccessKind::Read && (has_fenced_ || is_release(event.ordering));
  if (!may_release) {
    const auto it = release_clocks.lower_bound(event.base.value + event.min_offset);
    if (it == release_clocks.end() || it->first > event.base.value + event.max_offset) return;
  }

  const bool may_acquire = is_strong && event.kind != AccessKind::Write && !event.is_reduction;
  for (const u32 lane : event.actor.lanes) {
    if (may_acquire) {
      const auto it = release_clocks.find(event.base.value + event.offsets[lane]);
      if (it != release_clocks.end()) acquire_from_location(event, lane, it->second);
    }
    if (event.kind == AccessKind::Write ||
        (event.kind == AccessKind::Atomic && event.stored_lanes.contains(lane))) {
      release_to_location(event, lane, release_clocks);
    }
  }
  if (is_release(event.ordering)) ++time_;
}

}  // namespace lanewise::sim
