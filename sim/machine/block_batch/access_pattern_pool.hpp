#pragma once

#include <array>
#include <span>
#include <vector>

#include "sim/machine/memory/access_pattern.hpp"

namespace lanewise::sim {

using AccessPatternId = Id<struct AccessPatternTag>;

/// Access patterns with their costs. A direct-mapped hash table deduplicates most of them.
class AccessPatternPool {
 public:
  const AccessPattern& operator[](AccessPatternId id) const { return patterns_[id.value]; }
  std::span<const AccessPattern> get_patterns() const { return patterns_; }
  std::size_t size() const { return patterns_.size(); }
  /// Copies the patterns of `other`, reusing this pool's storage.
  void assign(const AccessPatternPool& other) { patterns_ = other.patterns_; }
  /// Appends a pattern from another pool, without deduplication.
  AccessPatternId add(const AccessPattern& pattern) {
    patterns_.push_back(pattern);
    return {static_cast<u32>(patterns_.size() - 1)};
  }

  /// `first_offset` is the byte offset of the first active lane.
  AccessPatternId find_or_add(const Row<i32>& deltas, LaneMask lanes, u32 size,
                              AccessPattern::CostKey key, i64 first_offset, BankLayout banks) {
    u32 hash = std::bit_cast<u32>(key) + size;
    const auto get_delta = [&](u32 lane) { return static_cast<u32>(deltas[lane]); };
    for (const u32 part : {lanes.get_bits(), get_delta(1) + 3 * get_delta(kOctetLanes),
                           get_delta(lanes.get_last_lane())}) {
      hash = (std::rotl(hash, 13) + part) * 0x9E37'79B1U;
    }
    AccessPatternId& cached_id = ids_by_hash_[hash >> (32 - kIndexBits)];
    if (cached_id.value < patterns_.size() && patterns_[cached_id.value].cost_key == key &&
        patterns_[cached_id.value].matches(deltas, lanes, size)) [[likely]] {
      return cached_id;
    }
    return cached_id = add_new(deltas, lanes, size, key, first_offset, banks);
  }

 private:
  static constexpr u32 kIndexBits = 10;

  AccessPatternId add_new(const Row<i32>& deltas, LaneMask lanes, u32 size,
                          AccessPattern::CostKey key, i64 first_offset, BankLayout banks);

  std::vector<AccessPattern> patterns_;
  std::array<AccessPatternId, 1U << kIndexBits> ids_by_hash_{};
};

}  // namespace lanewise::sim
