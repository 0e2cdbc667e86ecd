#pragma once

#include "sim/machine/launch.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

/// The order in which a launch's blocks start. Only blocks of one wave (those resident on the GPU
/// at once) are permuted, because libraries assume that a block can wait for any lower-numbered
/// block without deadlock.
class BlockStartOrder {
 public:
  BlockStartOrder(const Launch& launch, Order order, u64 seed);

  bool is_ascending() const { return order_ == Order::Ascending; }
  BlockId get_block(u64 position) const;
  u64 find_position(BlockId block) const;

 private:
  Order order_;
  u64 seed_;
  u64 block_count_;
  u64 blocks_per_wave_;
};

}  // namespace lanewise::sim
