#pragma once

#include <memory>
#include <utility>

#include "sim/check/race/access_list.hpp"
#include "sim/machine/block_batch/block_trace.hpp"

namespace lanewise::sim {

/// Converts a trace entry to the input of split_into_records. The block has no internal data race,
/// so the logical time is irrelevant.
inline AccessRecord make_warp_access(const Program& program, const BlockTrace& trace,
                                     const TraceEntry& entry, BlockSerial block) {
  const AccessPattern& pattern = trace.patterns[entry.pattern_id];
  const Op& op = program.get_op(entry.pc);
  AccessRecord warp_access{.block = block,
                           .time = 1,
                           .site = entry.pc,
                           .lanes = pattern.lanes,
                           .size = static_cast<u8>(pattern.size_bytes),
                           .warp = entry.warp,
                           .kind = entry.kind};
  if (op.ordering != Ordering::Weak)
    warp_access.mark_strong(program, entry.pc, op.scope >= Scope::Device);
  return warp_access;
}

/// Calls `callback(warp_access, run_start_lanes, offsets)` for each trace entry, in serial
/// execution order.
template <class Callback>
void for_each_warp_access(const Program& program, const BlockTrace& trace,
                          const AllocationTrace& allocation_trace, BlockSerial block,
                          Callback callback) {
  for (const u32 index : allocation_trace.serial_order) {
    const TraceEntry& entry = allocation_trace.entries[index];
    const LaneOffsets offsets = trace.get_lane_offsets(allocation_trace, entry);
    callback(make_warp_access(program, trace, entry, block), offsets.pattern.run_start_lanes,
             offsets);
  }
}

/// The accesses to one allocation, oldest first. Blocks that repeat a pattern at a constant stride
/// are run-length encoded, and copies of the log share all but the open list.
class AccessLog {
 public:
  u64 size() const { return size_; }
  std::size_t get_size_bytes() const { return closed_bytes_ + open_list_.get_size_bytes(); }

  template <class Offsets>
  void add(const AccessRecord& warp_access, LaneMask run_start_lanes, const Offsets& offsets) {
    ++size_;
    open_list_.add(warp_access, run_start_lanes, offsets);
    if (open_list_.size() == kMaxOpenListSize) close_open_list();
  }
  void add(const Program& program, const BlockTrace& trace, const AllocationTrace& allocation_trace,
           BlockSerial block);
  /// Moves all accesses of `later_log`, whose block 0 is `first_block`, to the end of this log.
  void append(AccessLog& later_log, BlockSerial first_block);
  void clear();
  /// Makes the open list immutable, so that it can be shared.
  void close_open_list();

  /// Calls `callback(warp_access, run_start_lanes, offsets)` for each access, and clears the log.
  template <class Callback>
  void drain(Callback callback) {
    for (BlockRun& run : runs_) {
      const std::shared_ptr<const AccessList> list = std::move(run.list);
      for (u32 index = 0; index < run.block_count; ++index)
        list->for_each(run.first_block + index, run.shift + index * run.stride, callback);
    }
    open_list_.for_each(0, 0, callback);
    clear();
  }

 private:
  static constexpr u32 kMaxOpenListSize = 512;

  /// An access list that consecutive blocks repeat, each `stride` bytes after the previous one.
  struct BlockRun {
    std::shared_ptr<const AccessList> list;
    u32 first_block = 0;
    u32 block_count = 1;
    u32 shift = 0;
    u32 stride = 0;
  };

  std::vector<BlockRun> runs_;
  AccessList open_list_;
  u64 size_ = 0;
  std::size_t closed_bytes_ = 0;
  /// The most recent trace signature, and its accesses for block 0 with no shift.
  TraceSignature signature_;
  std::shared_ptr<const AccessList> pattern_list_;
};

}  // namespace lanewise::sim
