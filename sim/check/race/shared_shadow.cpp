#include "sim/check/race/shared_shadow.hpp"

namespace lanewise::sim {

void SharedShadow::prepare_for_access(const AccessEvent& event, BlockSerial block,
                                      const StartedBlocks& blocks) {
  bool needs_flush = queued_reads_.size() == kMaxQueuedReads;
  if (are_conflicting(event.kind, AccessKind::Read)) {
    for (u32 line = event.min_offset / kLineBytes; line <= event.max_offset / kLineBytes; ++line) {
      needs_flush |= lines_[line].queue_epoch == queue_epoch_;
      lines_[line].write_epoch = epoch_;
    }
  }
  if (!needs_flush) return;

  for (const QueuedRead& read : queued_reads_) {
    const AccessRecord warp_access{.block = block,
                                   .time = read.time,
                                   .site = read.site,
                                   .lanes = read.lanes,
                                   .size = read.size,
                                   .warp = read.warp};
    split_into_records(
        warp_access, read.offsets, read.run_start_lanes, [&](u32 line, const AccessRecord& record) {
          get_writable_page(line).add_record(line % ShadowPage::kLineCount, record, blocks);
        });
  }
  queued_reads_.clear();
  ++queue_epoch_;
}

}  // namespace lanewise::sim
