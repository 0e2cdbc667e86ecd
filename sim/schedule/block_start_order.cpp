#include "sim/schedule/block_start_order.hpp"

#include <algorithm>
#include <numeric>

namespace lanewise::sim {

// The blocks of a cluster must start together, so cluster launches always use ascending order.
BlockStartOrder::BlockStartOrder(const Launch& launch, Order order, u64 seed)
    : order_(launch.get_cluster_size().count() > 1 ? Order::Ascending : order),
      seed_(seed * 0x9e3779b97f4a7c15U),
      block_count_(launch.grid.count()),
      blocks_per_wave_(get_max_resident_blocks(launch)) {}

BlockId BlockStartOrder::get_block(u64 position) const {
  if (is_ascending()) return {position};
  const u64 index_in_wave = position % blocks_per_wave_;
  const u64 wave_start = position - index_in_wave;
  const u64 wave_size = std::min(blocks_per_wave_, block_count_ - wave_start);
  if (order_ == Order::Descending) return {wave_start + wave_size - 1 - index_in_wave};
  // An affine permutation: `stride` is coprime to `wave_size`.
  u64 stride = 1 + (seed_ >> 20) % wave_size;
  while (std::gcd(stride, wave_size) != 1) ++stride;
  return {wave_start + (index_in_wave * stride + (seed_ >> 44)) % wave_size};
}

u64 BlockStartOrder::find_position(BlockId block) const {
  u64 position = is_ascending() ? block.value : block.value - block.value % blocks_per_wave_;
  while (get_block(position) != block) ++position;
  return position;
}

}  // namespace lanewise::sim
