#pragma once

#include <vector>

#include "sim/check/race/access_record.hpp"

namespace lanewise::sim {

/// A compact list of warp accesses that are not yet split into records. It stores one offset per
/// run of contiguous lanes.
class AccessList {
 public:
  /// The per-lane offsets of one access, computed from the offsets of its runs.
  struct PackedOffsets {
    const u32* run_offsets;
    LaneMask run_start_lanes;
    u32 size;
    u32 shift;

    u32 operator[](u32 lane) const {
      if (run_start_lanes.is_full()) return shift + run_offsets[lane];
      const LaneMask preceding_starts = run_start_lanes & LaneMask::from_lane_count(lane + 1);
      return shift + run_offsets[preceding_starts.count() - 1] +
             (lane - preceding_starts.get_last_lane()) * size;
    }
  };

  std::size_t size() const { return entries_.size(); }
  std::size_t get_size_bytes() const {
    return entries_.size() * sizeof(Entry) + run_offsets_.size() * sizeof(u32);
  }
  void clear() {
    entries_.clear();
    run_offsets_.clear();
  }

  /// Reads `offsets` only at the first lane of each run.
  template <class Offsets>
  void add(const AccessRecord& warp_access, LaneMask run_start_lanes, const Offsets& offsets) {
    run_start_lanes = get_run_start_lanes(warp_access.lanes, run_start_lanes);
    Entry& entry = entries_.emplace_back();
    entry.warp_access = warp_access;
    entry.run_start_lanes = run_start_lanes;
    if (run_start_lanes.is_full()) {
      run_offsets_.resize(run_offsets_.size() + kWarpSize);
      u32* run_offsets = &run_offsets_.back() + 1 - kWarpSize;
      for (u32 lane = 0; lane < kWarpSize; ++lane) run_offsets[lane] = offsets[lane];
    } else {
      for (const u32 lane : run_start_lanes) run_offsets_.push_back(offsets[lane]);
    }
  }

  /// Calls `callback(warp_access, run_start_lanes, offsets)` for each access, with `block_offset`
  /// added to its block and `shift` to its offsets.
  template <class Callback>
  void for_each(u32 block_offset, u32 shift, Callback callback) const {
    const u32* run_offsets = run_offsets_.data();
    for (const Entry& entry : entries_) {
      AccessRecord warp_access = entry.warp_access;
      warp_access.block.value += block_offset;
      callback(warp_access, entry.run_start_lanes,
               PackedOffsets{run_offsets, entry.run_start_lanes, warp_access.size, shift});
      run_offsets += entry.run_start_lanes.count();
    }
  }

 private:
  struct Entry {
    /// The input of split_into_records.
    AccessRecord warp_access;
    /// As in AccessPattern.
    LaneMask run_start_lanes;
  };

  std::vector<Entry> entries_;
  std::vector<u32> run_offsets_;
};

}  // namespace lanewise::sim
