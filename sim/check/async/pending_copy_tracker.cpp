#include "sim/check/async/pending_copy_tracker.hpp"

#include <algorithm>

namespace lanewise::sim {
namespace {

/// The number of groups that the endpoint's thread has committed since it issued its last copy to
/// or from `address`.
u32 count_commits_since_copy(const Machine& machine, const CopyEndpoint& endpoint, u64 address) {
  const ThreadId thread = endpoint.thread;
  u32 commit_count = 0;
  for (const PendingCopy& copy :
       machine.find_block(thread.block)->warps[thread.warp.value].pending_copies) {
    const u64 start = endpoint.is_source
                          ? copy.source_addresses[thread.lane]
                          : static_cast<u32>(copy.destination_addresses[thread.lane]);
    if (copy.lanes.contains(thread.lane) && address - start < copy.size_bytes)
      commit_count = copy.commits_since_issue[thread.lane];
  }
  return commit_count;
}

void report_pending_copy(const CopyHazardReporter& reporter, const Machine& machine,
                         const AccessEvent& event, u32 lane, u64 address,
                         const CopyEndpoint& copy) {
  reporter.report_hazard(machine, event,
                         {.lane = lane,
                          .address = address,
                          .copy = copy,
                          .commit_count = count_commits_since_copy(machine, copy, address)});
}

// Checks only the copies of the writer's block. RaceChecker reports a write from another block.
void check_source_overwrite(const CopyHazardReporter& reporter, const Machine& machine,
                            const AccessEvent& event) {
  const std::vector<Warp>& warps = machine.find_block(event.actor.block)->warps;
  const u64 base = event.base.value;
  for (u32 warp = 0; warp < warps.size(); ++warp) {
    for (const PendingCopy& copy : warps[warp].pending_copies) {
      for (const u32 copy_lane : copy.lanes) {
        const u64 start = copy.source_addresses[copy_lane];
        const u64 end = start + std::min(copy.size_bytes, copy.source_bytes[copy_lane]);
        if (end <= base + event.min_offset || start >= base + event.max_offset + event.size_bytes)
          continue;
        for (const u32 lane : event.actor.lanes) {
          const u64 overlap_start = std::max(start, base + event.offsets[lane]);
          if (overlap_start >= std::min(end, base + event.offsets[lane] + event.size_bytes))
            continue;
          report_pending_copy(reporter, machine, event, lane, overlap_start,
                              {copy.site, {event.actor.block, {warp}, copy_lane}, true});
          return;
        }
      }
    }
  }
}

}  // namespace

void PendingCopyTracker::add_block(const Launch& launch, BlockId block) {
  last_copies_.add_block(block, [] { return std::vector<LastCopy>(); })
      .assign(launch.get_shared_end() / kWordBytes + 1, {});
}

void PendingCopyTracker::check_access(const CopyHazardReporter& reporter, const Machine& machine,
                                      const AccessEvent& event) {
  if (event.space != ptx::Space::Shared) {
    if (event.kind != AccessKind::Read) check_source_overwrite(reporter, machine, event);
    return;
  }
  std::vector<LastCopy>& last_copies = last_copies_[event.owner_block];
  const auto get_lane_words = [&](u32 lane) {
    return std::span(last_copies)
        .subspan(event.offsets[lane] / kWordBytes, std::max(event.size_bytes / kWordBytes, 1U));
  };
  if (event.copy_stage != CopyStage::Completed) {
    for (const u32 lane : event.actor.lanes) {
      const std::span<LastCopy> words = get_lane_words(lane);
      const auto copy = std::ranges::find(words, true, &LastCopy::is_in_flight);
      if (copy == words.end()) continue;
      const auto word_index = static_cast<u32>(copy - words.begin());
      const ThreadId copy_thread{event.owner_block, WarpId{copy->thread_index / kWarpSize},
                                 copy->thread_index % kWarpSize};
      report_pending_copy(reporter, machine, event, lane,
                          event.offsets[lane] + word_index * kWordBytes, {copy->site, copy_thread});
      break;
    }
  }
  if (event.copy_stage == CopyStage::None) return;
  for (const u32 lane : event.actor.lanes) {
    const auto thread_index =
        static_cast<u16>(event.actor.get_thread_id(lane).get_index_in_block());
    std::ranges::fill(get_lane_words(lane), LastCopy{event.actor.site, thread_index,
                                                     event.copy_stage == CopyStage::Issued});
  }
}

}  // namespace lanewise::sim
