#pragma once

#include <algorithm>
#include <vector>

#include "sim/machine/ids.hpp"
#include "sim/machine/memory/access_cost.hpp"

namespace lanewise::sim {

/// An octet is a group of eight consecutive lanes.
inline constexpr u32 kOctetLanes = 8;

/// The lanes of `lanes` that start a contiguous run, given the `run_start_lanes` of an access that
/// includes all of `lanes`.
inline LaneMask get_run_start_lanes(LaneMask lanes, LaneMask run_start_lanes) {
  return lanes & (run_start_lanes | ~LaneMask(lanes.get_bits() << 1U));
}

/// Calls `callback(first_lane, lane_count)` for each run of lanes whose bytes are contiguous.
template <class Callback>
void for_each_contiguous_run(LaneMask lanes, LaneMask run_start_lanes, Callback callback) {
  const u64 continuation_bits = (lanes - run_start_lanes).get_bits();
  for (const u32 lane : get_run_start_lanes(lanes, run_start_lanes))
    callback(lane, 1 + static_cast<u32>(std::countr_one(continuation_bits >> (lane + 1))));
}

/// The addresses of a warp's access, relative to the first active lane's. An instruction tends to
/// repeat its pattern, so the properties that derive from the pattern are computed once.
struct AccessPattern {
  /// Zero for lanes outside `lanes`.
  alignas(64) Row<i32> deltas{};
  LaneMask lanes;
  u32 size_bytes = 0;

  i32 min_delta = 0;
  i32 max_delta = 0;
  /// The lanes whose bytes do not directly follow the previous lane's.
  LaneMask run_start_lanes;
  bool is_aligned = false;
  /// Each active lane has the address that it would have in a contiguous access by all 32 lanes.
  bool is_linear = false;

  /// For a full warp: how the lanes within each octet are addressed, if all octets are of one kind.
  enum class OctetKind : u8 { Irregular, Uniform, Contiguous } octet_kind = OctetKind::Irregular;

  /// The other inputs that the cached costs depend on.
  struct CostKey {
    ptx::Space space{};
    bool is_load = false;
    /// The offset of the first lane's address within a bank or a sector.
    u8 alignment_offset = 0;
    bool is_counted = false;

    friend bool operator==(CostKey a, CostKey b) {
      return std::bit_cast<u32>(a) == std::bit_cast<u32>(b);
    }
  } cost_key;
  u32 cost = 0;
  u32 ideal_cost = 0;
  /// The access has a bank conflict, or is uncoalesced in global memory.
  bool is_inefficient = false;

  bool matches(const Row<i32>& lane_deltas, LaneMask active, u32 bytes_per_lane) const {
    i32 difference = 0;
    for (u32 lane = 0; lane < kWarpSize; ++lane) difference |= lane_deltas[lane] ^ deltas[lane];
    return difference == 0 && lanes == active && size_bytes == bytes_per_lane;
  }
  /// Replaces the pattern, recomputes its derived properties and clears its costs.
  void assign(const Row<i32>& lane_deltas, LaneMask active, u32 bytes_per_lane);
  /// Sets the costs, in wavefronts or sectors, given the first active lane's offset.
  void compute_cost(CostKey key, i64 first_offset, BankLayout bank_layout);

  /// Calls `callback(offset, size_bytes)` for each contiguous byte range of `selected_lanes`.
  template <class Callback>
  void for_each_span(u32 first_offset, LaneMask selected_lanes, Callback callback) const {
    for_each_contiguous_run(selected_lanes, run_start_lanes, [&](u32 lane, u32 lane_count) {
      callback(first_offset + deltas[lane], lane_count * size_bytes);
    });
  }
};

/// Computes each lane's offset on demand, in place of a Row of offsets.
struct LaneOffsets {
  u32 first_offset;
  const AccessPattern& pattern;

  u32 operator[](u32 lane) const { return first_offset + pattern.deltas[lane]; }
  /// The lowest and the highest offset of an active lane.
  u32 get_min() const { return first_offset + pattern.min_delta; }
  u32 get_max() const { return first_offset + pattern.max_delta; }
  /// One past the last byte accessed.
  u32 get_end() const { return get_max() + pattern.size_bytes; }
  void copy_to(Row<u32>& offsets) const {
    const LaneOffsets source = *this;
    for (u32 lane = 0; lane < kWarpSize; ++lane) offsets[lane] = source[lane];
  }
};

/// A direct-mapped cache of each instruction's last AccessPattern. It affects only speed, so a copy
/// starts empty.
class AccessPatternCache {
 public:
  AccessPatternCache() = default;
  AccessPatternCache(const AccessPatternCache& /*other*/) noexcept {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): nothing is taken from the other side.
  AccessPatternCache& operator=(const AccessPatternCache& /*other*/) noexcept {
    patterns_.clear();
    entry_count_ = 0;
    return *this;
  }

  AccessPattern& get_pattern(Pc pc) {
    const u32 index = pc.value % kMaxEntries;
    if (index >= entry_count_) [[unlikely]] {
      entry_count_ = std::bit_ceil(index + 1);
      patterns_.resize(entry_count_);
    }
    return patterns_[index];
  }

 private:
  static constexpr u32 kMaxEntries = 512;
  std::vector<AccessPattern> patterns_;
  u32 entry_count_ = 0;
};

}  // namespace lanewise::sim
