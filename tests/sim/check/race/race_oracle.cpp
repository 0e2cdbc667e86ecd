#include "tests/sim/check/race/race_oracle.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace lanewise::test {
namespace {

using namespace sim;

void join_clock(std::vector<u32>& clock, const std::vector<u32>& other) {
  clock.resize(std::max(clock.size(), other.size()));
  u32* entry = clock.data();
  for (const u32 time : std::span(other)) {
    if (time > *entry) *entry = time;
    ++entry;
  }
}

bool includes_ordering(Ordering ordering, Ordering component) {
  return ordering == component || ordering == Ordering::AcquireRelease;
}

}  // namespace

void RaceOracle::ThreadClocks::join(const ThreadClocks& other) {
  join_clock(acquired, other.acquired);
  join_clock(pending_release_block, other.pending_release_block);
  join_clock(pending_release_device, other.pending_release_device);
  join_clock(pending_acquire_block, other.pending_acquire_block);
  join_clock(pending_acquire_device, other.pending_acquire_device);
}

RaceOracle::RaceOracle(const Program& program, u32 block_count, u32 threads_per_block)
    : program_(program),
      threads_per_block_(threads_per_block),
      threads_(std::size_t{block_count} * threads_per_block,
               {DenseClock(std::size_t{block_count} * threads_per_block)}) {
  for (u32 thread = 0; thread < threads_.size(); ++thread) advance_clock(thread);
}

u32 RaceOracle::get_thread_index(ThreadId thread) const {
  return static_cast<u32>(thread.block.value) * threads_per_block_ + thread.get_index_in_block();
}

std::vector<u32> RaceOracle::get_warp_threads(BlockId block, u32 warp_mask) const {
  std::vector<u32> threads;
  for (u32 thread = 0; thread < threads_per_block_; ++thread) {
    if (LaneMask(warp_mask).contains(thread / kWarpSize))
      threads.push_back(get_thread_index({block}) + thread);
  }
  return threads;
}

bool RaceOracle::are_morally_strong(const ByteAccess& a, const ByteAccess& b) const {
  const bool is_same_block =
      a.timestamp.thread / threads_per_block_ == b.timestamp.thread / threads_per_block_;
  return a.ordering != Ordering::Weak && b.ordering != Ordering::Weak && a.size == b.size &&
         (is_same_block || (a.has_device_scope && b.has_device_scope));
}

void RaceOracle::synchronize_threads(const std::vector<u32>& threads, ThreadClocks joined) {
  for (const u32 thread : threads) joined.join(threads_[thread]);
  for (const u32 thread : threads) {
    threads_[thread] = joined;
    advance_clock(thread);
  }
}

void RaceOracle::on_event(const Event& event) {
  if (const auto* access_event = std::get_if<AccessEvent>(&event)) {
    for (const u32 lane : access_event->actor.lanes) on_access(*access_event, lane);
  } else if (const auto* fence_event = std::get_if<FenceEvent>(&event)) {
    for (const u32 lane : fence_event->actor.lanes)
      on_fence(*fence_event, get_thread_index(fence_event->actor.get_thread_id(lane)));
  } else if (const auto* collective = std::get_if<CollectiveEvent>(&event)) {
    if (collective->kind != OpKind::SyncWarp) return;
    std::vector<u32> members;
    for (const u32 lane : collective->member_mask)
      members.push_back(get_thread_index(collective->actor.get_thread_id(lane)));
    synchronize_threads(members, {});
  } else if (const auto* arrival = std::get_if<BarrierArrivalEvent>(&event)) {
    if (arrival->is_blocking) return;
    const Actor& actor = arrival->actor;
    for (const u32 thread : get_warp_threads(actor.block, 1U << actor.warp.value)) {
      barrier_clocks_[{actor.block.value, arrival->barrier_id}].join(threads_[thread]);
      advance_clock(thread);
    }
  } else if (const auto* release = std::get_if<BarrierReleaseEvent>(&event)) {
    synchronize_threads(
        get_warp_threads(release->block, release->is_block_wide ? ~0U : release->waiting_warp_mask),
        std::exchange(barrier_clocks_[{release->block.value, release->barrier_id}], {}));
  }
}

void RaceOracle::on_fence(const FenceEvent& event, u32 thread) {
  ThreadClocks& self = threads_[thread];
  const bool has_device_scope = event.scope >= Scope::Device;
  join_clock(self.acquired, self.pending_acquire_block);
  if (has_device_scope) join_clock(self.acquired, self.pending_acquire_device);
  join_clock(self.pending_release_block, self.acquired);
  if (has_device_scope) join_clock(self.pending_release_device, self.acquired);
  advance_clock(thread);
}

void RaceOracle::on_access(const AccessEvent& event, u32 lane) {
  const u32 thread = get_thread_index(event.actor.get_thread_id(lane));
  const u32 block = thread / threads_per_block_;
  const bool is_strong = event.ordering != Ordering::Weak;
  const bool has_device_scope = event.scope >= Scope::Device;
  const AddressKey key{event.space == ptx::Space::Shared ? std::optional(block) : std::nullopt,
                       event.base.value + event.offsets[lane]};
  ThreadClocks& self = threads_[thread];
  LocationReleases& location_releases = releases_[key];

  if (is_strong && event.kind != AccessKind::Write && !event.is_reduction) {
    const bool is_acquire = includes_ordering(event.ordering, Ordering::Acquire);
    join_clock(is_acquire ? self.acquired : self.pending_acquire_block,
               location_releases.block_clocks[block]);
    if (has_device_scope)
      join_clock(is_acquire ? self.acquired : self.pending_acquire_device,
                 location_releases.device_clock);
  }

  const ByteAccess current{{thread, self.acquired[thread]},
                           program_.get_location(event.actor.site).line,
                           event.size_bytes,
                           event.kind != AccessKind::Read,
                           event.ordering,
                           has_device_scope};
  for (u32 byte = 0; byte < event.size_bytes; ++byte) {
    check_and_record_byte({key.first, key.second + byte}, current, event);
  }

  if (event.kind == AccessKind::Write && !(is_strong && location_releases.releaser == thread))
    location_releases = {};
  if (!is_strong || !current.is_write) return;
  const bool is_release = includes_ordering(event.ordering, Ordering::Release);
  join_clock(location_releases.block_clocks[block],
             is_release ? self.acquired : self.pending_release_block);
  if (has_device_scope)
    join_clock(location_releases.device_clock,
               is_release ? self.acquired : self.pending_release_device);
  if (is_release) location_releases.releaser = thread;
  advance_clock(thread);
}

void RaceOracle::check_and_record_byte(const AddressKey& key, const ByteAccess& current,
                                       const AccessEvent& event) {
  const DenseClock& clock = threads_[current.timestamp.thread].acquired;
  const auto happens_before = [&](ThreadTimestamp timestamp) {
    return clock[timestamp.thread] >= timestamp.time;
  };
  for (ByteAccess& earlier : accesses_by_byte_[key]) {
    const bool is_volatile_exchange = earlier.ordering == Ordering::Volatile &&
                                      current.ordering == Ordering::Volatile &&
                                      earlier.is_write != current.is_write;
    const bool is_conflict =
        are_morally_strong(earlier, current)
            ? is_volatile_exchange
            : (earlier.is_write || current.is_write) &&
                  std::ranges::none_of(earlier.observing_reads, happens_before);
    if (is_conflict && !happens_before(earlier.timestamp))
      races_.insert(std::minmax(earlier.line, current.line));

    if (event.kind == AccessKind::Write) earlier.is_overwritten = true;
    if (earlier.is_write && !earlier.is_overwritten && !event.is_reduction &&
        are_morally_strong(earlier, current)) {
      earlier.observing_reads.push_back(current.timestamp);
    }
  }
  accesses_by_byte_[key].push_back(current);
}

}  // namespace lanewise::test
