#include "sim/machine/block_batch/access_pattern_pool.hpp"

namespace lanewise::sim {

AccessPatternId AccessPatternPool::add_new(const Row<i32>& deltas, LaneMask lanes, u32 size,
                                           AccessPattern::CostKey key, i64 first_offset,
                                           BankLayout banks) {
  const AccessPatternId id{static_cast<u32>(patterns_.size())};
  AccessPattern& pattern = patterns_.emplace_back();
  pattern.assign(deltas, lanes, size);
  pattern.compute_cost(key, first_offset, banks);
  return id;
}

}  // namespace lanewise::sim
