#include "sim/check/race/allocation_history.hpp"

namespace lanewise::sim {

void AllocationHistory::end_conflict_free_mode(const StartedBlocks& blocks) {
  process_pending_log(blocks);
  if (blocks.has_exited_without_release(current_block_)) prune_redundant_accesses();
  ShadowWriter writer(blocks);
  flush_to_shadow(writer);
  writer.compact_pending_lines();
}

// Pruning is deferred, and usually never needed. But it depends on whether a block had already
// exited when the next one arrived, so the log is processed at once in the case where it had not.
void AllocationHistory::on_appended(BlockSerial block, AccessClasses classes,
                                    const StartedBlocks& blocks) {
  classes_.add(classes);
  const BlockSerial previous_block = std::exchange(last_appended_block_, block);
  const bool needs_pruning = unpruned_count_ + pending_log_.size() > get_max_unpruned_count();
  if (!is_conflict_free_ ||
      (needs_pruning &&
       (pending_log_.get_size_bytes() > kBasePendingBytes + size_bytes_ / 8 ||
        (previous_block != block && !blocks.has_exited_without_release(previous_block)))))
    process_pending_log(blocks);
}

void AllocationHistory::process_pending_log(const StartedBlocks& blocks) {
  ShadowWriter writer(blocks);
  pending_log_.drain([&](const AccessRecord& warp_access, LaneMask run_start_lanes,
                         const AccessList::PackedOffsets& offsets) {
    if (unpruned_count_ < get_max_unpruned_count() && is_conflict_free_) {
      ++unpruned_count_;
      retained_log_.add(warp_access, run_start_lanes, offsets);
      return;
    }
    if (is_conflict_free_ &&
        (warp_access.block != current_block_ || current_accesses_.size() == kMaxAccessesPerBlock))
      begin_block(warp_access.block, writer);
    current_accesses_.add(warp_access, run_start_lanes, offsets);
    if (!is_conflict_free_) flush_to_shadow(writer);
  });
  writer.compact_pending_lines();
}

// Pruning is valid only while blocks run to completion one after another, and release nothing.
void AllocationHistory::begin_block(BlockSerial block, ShadowWriter& writer) {
  if (current_accesses_.size() == 0 ||
      (block != current_block_ &&
       writer.get_started_blocks().has_exited_without_release(current_block_))) {
    prune_redundant_accesses();
  } else {
    flush_to_shadow(writer);
  }
  current_block_ = block;
}

// For a block that exited without a release: any access that races with one of its accesses also
// races with an earlier access of the same key to the same bytes.
void AllocationHistory::prune_redundant_accesses() {
  ByteSet* untouched_bytes = nullptr;
  u32 access_key = 0;
  current_accesses_.for_each(
      0, 0,
      [&](AccessRecord warp_access, LaneMask run_start_lanes,
          const AccessList::PackedOffsets& offsets) {
        if (untouched_bytes == nullptr || access_key != get_access_key(warp_access)) {
          access_key = get_access_key(warp_access);
          untouched_bytes = &untouched_bytes_.try_emplace(access_key, size_bytes_).first->second;
        }
        if (untouched_bytes->empty()) return;
        LaneMask retained_lanes;
        if (run_start_lanes.is_full()) {
          // Most lanes access bytes that were already touched, so test all lanes first, without
          // branches.
          LaneMask candidate_lanes;
          for (u32 lane = 0; lane < kWarpSize; ++lane)
            candidate_lanes |= LaneMask(
                u32{untouched_bytes->get_bits(offsets[lane], warp_access.size) != 0} << lane);
          for (const u32 lane : candidate_lanes) {
            if (untouched_bytes->erase(offsets[lane], warp_access.size))
              retained_lanes |= LaneMask::from_lane(lane);
          }
        } else {
          const u32* run_offset = offsets.run_offsets;
          for_each_contiguous_run(
              warp_access.lanes, run_start_lanes, [&](u32 lane, u32 lane_count) {
                if (untouched_bytes->erase(*run_offset++, lane_count * warp_access.size))
                  retained_lanes |= LaneMask::from_lane_count(lane + lane_count) -
                                    LaneMask::from_lane_count(lane);
              });
        }
        warp_access.lanes = retained_lanes;
        if (retained_lanes.any()) retained_log_.add(warp_access, run_start_lanes, offsets);
      });
  current_accesses_.clear();
}

void AllocationHistory::flush_to_shadow(ShadowWriter& writer) {
  if (is_conflict_free_) shadow_ = AllocationShadow(size_bytes_);
  const auto add_to_shadow = [&](const AccessRecord& warp_access, LaneMask run_start_lanes,
                                 const AccessList::PackedOffsets& offsets) {
    split_into_records(
        warp_access, offsets, run_start_lanes, [&](u32 line, const AccessRecord& record) {
          writer.add_record(shadow_.materialize_line(line, writer.get_started_blocks()), line,
                            record);
        });
  };
  retained_log_.drain(add_to_shadow);
  current_accesses_.for_each(0, 0, add_to_shadow);
  current_accesses_.clear();
  untouched_bytes_.clear();
  is_conflict_free_ = false;
}

}  // namespace lanewise::sim
