#include "sim/check/async/group_wait_history.hpp"

namespace lanewise::sim {

void GroupWaitHistory::record_copy_sync(const Launch& launch, const CopySyncEvent& event) {
  using enum CopySyncEvent::Kind;
  if (event.kind == MbarrierArrive) return;
  std::vector<ThreadWaits>& threads = waits_[{event.actor.block, event.completion}];
  threads.resize(launch.block.count());
  for (const u32 lane : event.actor.lanes) {
    ThreadWaits& waits = threads[event.actor.get_thread_id(lane).get_index_in_block()];
    if (event.kind == Commit) {
      if (waits.last) ++waits.last->later_commit_count;
      if (waits.last_before_barrier) ++waits.last_before_barrier->later_commit_count;
    } else {
      waits.last = {.site = event.actor.site,
                    .max_pending_groups = event.max_pending_groups,
                    .waits_only_for_reads = event.kind == WaitRead};
    }
  }
}

void GroupWaitHistory::record_barrier(BlockId block) {
  for (const auto completion : {AsyncCompletion::CopyGroup, AsyncCompletion::BulkGroup}) {
    const auto threads = waits_.find({block, completion});
    if (threads == waits_.end()) continue;
    for (ThreadWaits& waits : threads->second) waits.last_before_barrier = waits.last;
  }
}

void GroupWaitHistory::remove_block(BlockId block) {
  for (const auto completion : {AsyncCompletion::CopyGroup, AsyncCompletion::BulkGroup})
    waits_.erase({block, completion});
}

GroupWaitHistory::ThreadWaits GroupWaitHistory::get_waits(ThreadId thread,
                                                          AsyncCompletion completion) const {
  const auto threads = waits_.find({thread.block, completion});
  return threads != waits_.end() ? threads->second[thread.get_index_in_block()] : ThreadWaits{};
}

}  // namespace lanewise::sim
