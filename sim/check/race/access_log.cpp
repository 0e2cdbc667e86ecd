#include "sim/check/race/access_log.hpp"

namespace lanewise::sim {

void AccessLog::add(const Program& program, const BlockTrace& trace,
                    const AllocationTrace& allocation_trace, BlockSerial block) {
  if (allocation_trace.signature == TraceSignature{}) {
    return for_each_warp_access(program, trace, allocation_trace, block,
                                [&](const auto&... access) { add(access...); });
  }
  const auto shift = static_cast<u32>(allocation_trace.shift);
  if (std::exchange(signature_, allocation_trace.signature) != allocation_trace.signature) {
    AccessList list;
    for_each_warp_access(
        program, trace, allocation_trace, {},
        [&](const AccessRecord& warp_access, LaneMask run_start_lanes, const LaneOffsets& offsets) {
          list.add(warp_access, run_start_lanes,
                   LaneOffsets{offsets.first_offset - shift, offsets.pattern});
        });
    closed_bytes_ += list.get_size_bytes();
    pattern_list_ = std::make_shared<const AccessList>(std::move(list));
  }
  size_ += pattern_list_->size();
  close_open_list();
  if (!runs_.empty() && runs_.back().list == pattern_list_) {
    BlockRun& last_run = runs_.back();
    if (last_run.block_count == 1) last_run.stride = shift - last_run.shift;
    if (block.value == last_run.first_block + last_run.block_count &&
        shift == last_run.shift + last_run.block_count * last_run.stride) {
      ++last_run.block_count;
      return;
    }
  }
  runs_.push_back({pattern_list_, block.value, 1, shift});
  closed_bytes_ += sizeof(BlockRun);
}

void AccessLog::append(AccessLog& later_log, BlockSerial first_block) {
  close_open_list();
  later_log.close_open_list();
  for (BlockRun& run : later_log.runs_) {
    run.first_block += first_block.value;
    runs_.push_back(std::move(run));
  }
  size_ += later_log.size_;
  closed_bytes_ += later_log.closed_bytes_;
  later_log.clear();
}

void AccessLog::clear() {
  runs_.clear();
  open_list_.clear();
  size_ = closed_bytes_ = 0;
}

void AccessLog::close_open_list() {
  if (open_list_.size() == 0) return;
  // Copy rather than move: the copy has no excess capacity, and the open list keeps its buffer.
  runs_.push_back({std::make_shared<const AccessList>(open_list_)});
  closed_bytes_ += open_list_.get_size_bytes() + sizeof(BlockRun);
  open_list_.clear();
}

}  // namespace lanewise::sim
