#pragma once

#include <vector>

#include "sim/check/race/shadow_memory.hpp"

namespace lanewise::sim {

/// Shadow memory for the accesses to a block's shared memory since its last barrier. Between two
/// barriers most lines are only read, so reads are queued, and split into records only if one of
/// their lines is then written.
class SharedShadow {
 public:
  explicit SharedShadow(u32 size_bytes) : lines_(size_bytes / kLineBytes + 1) {}

  /// Discards all accesses by starting a new epoch.
  void reset() {
    epoch_ = queue_epoch_ = queue_epoch_ + 1;
    queued_reads_.clear();
  }

  /// Queues a weak read. Returns false if one of its lines has been written or the queue is full.
  bool try_queue_read(const AccessEvent& event, LogicalTime time) {
    if (queued_reads_.size() == kMaxQueuedReads) return false;
    for (u32 line = event.min_offset / kLineBytes; line <= event.max_offset / kLineBytes; ++line) {
      if (lines_[line].write_epoch == epoch_) return false;
      lines_[line].queue_epoch = queue_epoch_;
    }
    queued_reads_.emplace_back(event, time);
    return true;
  }

  /// For an access that was not queued: converts the queued reads to records if it could conflict
  /// with them, or if the queue is full.
  void prepare_for_access(const AccessEvent& event, BlockSerial block, const StartedBlocks& blocks);

  ShadowPage& get_writable_page(u32 line) {
    ShadowPage& page = shadow_.get_writable_page(line);
    if (lines_[line].record_epoch != epoch_) page.clear_line(line % ShadowPage::kLineCount);
    lines_[line].record_epoch = epoch_;
    return page;
  }

 private:
  static constexpr std::size_t kMaxQueuedReads = 4096;

  /// The last epoch in which a line was written, had a read queued, and had its records used.
  struct LineEpochs {
    u64 write_epoch = 0;
    u64 queue_epoch = 0;
    u64 record_epoch = 0;
  };
  struct QueuedRead {
    QueuedRead(const AccessEvent& event, LogicalTime access_time)
        : offsets(event.offsets),
          time(access_time),
          site(event.actor.site),
          lanes(event.actor.lanes),
          run_start_lanes(event.run_start_lanes),
          warp(static_cast<u8>(event.actor.warp.value)),
          size(static_cast<u8>(event.size_bytes)) {}

    Row<u32> offsets;
    LogicalTime time;
    Pc site;
    LaneMask lanes;
    LaneMask run_start_lanes;
    u8 warp;
    u8 size;
  };

  u64 epoch_ = 1;
  /// Advances with `epoch_`, and also whenever the queue is flushed.
  u64 queue_epoch_ = 1;
  std::vector<LineEpochs> lines_;
  std::vector<QueuedRead> queued_reads_;
  ShadowMemory shadow_;
};

}  // namespace lanewise::sim
