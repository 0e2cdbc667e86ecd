#pragma once

#include "sim/check/race/happens_before.hpp"
#include "sim/machine/memory/access_conflict.hpp"

namespace lanewise::sim {

/// Shadow memory is organized in cache lines. A word mask has one bit per word of a line.
inline constexpr u32 kLineBytes = 128;
inline constexpr u32 kWordBytes = 4;

/// The part of a warp's access that falls in one cache line and has a constant stride between
/// lanes.
struct AccessRecord {
  BlockSerial block;
  LogicalTime time = 0;
  Pc site;
  LaneMask lanes;
  /// The words of the line that the access touches, fully or partially.
  u32 word_mask = 0;
  /// Lane n starts at byte `base_offset + n * stride` of the line.
  i16 base_offset = 0;
  i8 stride = 0;
  /// Bytes per lane, and bytes per vector element, which is the unit of atomicity.
  u8 size = 0;
  u8 element_size = 0;
  u8 warp = 0;
  AccessKind kind = AccessKind::Read;
  bool is_strong : 1 = false;
  /// Strong, with a scope that includes every thread that can access the memory.
  bool has_full_scope : 1 = false;
  /// Strong, with a scope that includes at least the cluster.
  bool has_cluster_scope : 1 = false;
  /// A volatile access that transfers data, as opposed to polling a flag.
  bool is_volatile_exchange : 1 = false;

  void mark_strong(const Program& program, Pc pc, bool is_full_scope) {
    const Op& op = program.get_op(pc);
    is_volatile_exchange =
        op.ordering == Ordering::Volatile && !program.get_op_info(pc).is_polling_read;
    element_size = size / op.vector_width;
    is_strong = true;
    has_full_scope = is_full_scope;
  }

  AccessTimestamp get_timestamp() const { return {block, WarpId{warp}, time}; }
  bool is_write() const { return sim::is_write(kind); }
  Atomicity get_atomicity() const {
    return {is_strong, element_size,
            has_full_scope      ? Scope::Device
            : has_cluster_scope ? Scope::Cluster
                                : Scope::Block};
  }
  u32 get_lane_offset(u32 lane) const {
    return static_cast<u32>(base_offset + static_cast<i32>(lane) * stride);
  }
  /// The lanes that touch any of the `byte_count` bytes at `first_byte`.
  LaneMask get_lanes_touching(u32 first_byte, u32 byte_count) const;
  /// The mask of the words whose every byte is accessed.
  u32 get_fully_covered_words() const;
  /// Whether each thread would access the same bytes in both records.
  bool has_same_pattern(const AccessRecord& other) const {
    return block == other.block && warp == other.warp && base_offset == other.base_offset &&
           stride == other.stride && size == other.size;
  }
};

/// The mask of the words that contain any of the `byte_count` bytes at `first_byte`.
inline u32 make_word_mask(u32 first_byte, u32 byte_count) {
  return (~0U << (first_byte / kWordBytes)) &
         (~0U >> (31 - (first_byte + byte_count - 1) / kWordBytes));
}

/// Splits a warp's access into records, and calls `callback(line, record)` for each. `warp_access`
/// supplies every field except `word_mask`, `base_offset` and `stride`. `run_start_lanes` is as in
/// AccessPattern.
template <class Offsets, class Callback>
void split_into_records(const AccessRecord& warp_access, const Offsets& offsets,
                        LaneMask run_start_lanes, Callback callback) {
  LaneMask remaining = warp_access.lanes;
  const i32 size = warp_access.size;
  const bool is_contiguous = get_run_start_lanes(remaining, run_start_lanes).count() == 1;
  while (remaining.any()) {
    const u32 first_lane = remaining.get_first_lane();
    const u32 line = offsets[first_lane] / kLineBytes;
    const u32 start = offsets[first_lane] % kLineBytes;
    AccessRecord record = warp_access;
    i32 stride = size;
    if (is_contiguous) {
      const u32 lanes_in_line = (kLineBytes - start) >> std::countr_zero(warp_access.size);
      record.lanes = remaining & LaneMask::from_lane_count(first_lane + lanes_in_line);
      record.word_mask =
          make_word_mask(start, (record.lanes.get_last_lane() - first_lane + 1) * size);
    } else {
      const u32 lane_word_mask = make_word_mask(0, size);
      record.lanes = LaneMask::from_lane(first_lane);
      record.word_mask = lane_word_mask << (start / kWordBytes);
      const LaneMask other_lanes = remaining - record.lanes;
      if (other_lanes.any() && offsets[other_lanes.get_first_lane()] / kLineBytes == line) {
        stride = static_cast<i32>(offsets[other_lanes.get_first_lane()] - offsets[first_lane]) /
                 static_cast<i32>(other_lanes.get_first_lane() - first_lane);
      }
      for (const u32 lane : other_lanes) {
        const u32 expected_offset = start + (lane - first_lane) * stride;
        if (expected_offset >= kLineBytes || offsets[lane] != line * kLineBytes + expected_offset)
          break;
        record.lanes |= LaneMask::from_lane(lane);
        record.word_mask |= lane_word_mask << (expected_offset / kWordBytes);
      }
      if (record.lanes == LaneMask::from_lane(first_lane)) stride = size;
    }
    record.stride = static_cast<i8>(stride);
    record.base_offset =
        static_cast<i16>(static_cast<i32>(start) - static_cast<i32>(first_lane) * stride);
    remaining -= record.lanes;
    callback(line, record);
  }
}

}  // namespace lanewise::sim
