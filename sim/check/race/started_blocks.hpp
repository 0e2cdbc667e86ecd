#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "sim/check/race/happens_before.hpp"

namespace lanewise::sim {

/// The id, cluster and exit state of every block that has started, by serial and run-length
/// encoded.
class StartedBlocks {
 public:
  /// The serial of the next block to start.
  BlockSerial get_next_serial() const { return {block_count_}; }
  BlockId get_block_id(BlockSerial block) const {
    const BlockRange& range = get_range(block);
    return {range.first_id.value + (block.value - range.first_serial.value)};
  }
  /// As returned by HappensBefore::get_cluster.
  std::optional<BlockId> get_cluster(BlockSerial block) const { return get_range(block).cluster; }
  /// If true, no access of `block` can ever happen-before an access of another block. Batched and
  /// forked blocks are added only after their records, and never release, so an unknown serial
  /// returns true.
  bool has_exited_without_release(BlockSerial block) const {
    return block.value >= block_count_ || get_range(block).exited_without_release;
  }
  bool have_all_exited_without_release() const {
    return std::ranges::all_of(ranges_, &BlockRange::exited_without_release);
  }

  void add_running_block(BlockId block, std::optional<BlockId> cluster) {
    ranges_.push_back({block, cluster, {block_count_++}});
  }
  void mark_exited_without_release(BlockSerial block) {
    ranges_[find_range_index(block)].exited_without_release = true;
  }
  /// Adds consecutive blocks that are in no cluster and exited without a release.
  void add_exited_blocks(BlockId first_id, u32 block_count) {
    const bool extends_last_range = !ranges_.empty() && ranges_.back().exited_without_release &&
                                    !ranges_.back().cluster &&
                                    get_block_id({block_count_ - 1}).value + 1 == first_id.value;
    if (!extends_last_range) ranges_.push_back({first_id, std::nullopt, {block_count_}, true});
    block_count_ += block_count;
  }

 private:
  /// Consecutive blocks with the same state. A running block has a range of its own.
  struct BlockRange {
    BlockId first_id;
    std::optional<BlockId> cluster;
    BlockSerial first_serial;
    bool exited_without_release = false;
  };

  std::size_t find_range_index(BlockSerial block) const {
    // Fast path: usually the block is in the last range, or every block has its own range.
    const std::size_t guess = std::min<std::size_t>(block.value, ranges_.size() - 1);
    if (ranges_[guess].first_serial <= block) return guess;
    return std::ranges::upper_bound(ranges_, block, {}, &BlockRange::first_serial) -
           ranges_.begin() - 1;
  }
  const BlockRange& get_range(BlockSerial block) const { return ranges_[find_range_index(block)]; }

  std::vector<BlockRange> ranges_;
  u32 block_count_ = 0;
};

}  // namespace lanewise::sim
