#pragma once

// Maps the lanes of a valid access to the host memory that holds their bytes.

#include "sim/machine/instructions/address_resolution.hpp"
#include "sim/machine/memory/speculative_memory.hpp"

namespace lanewise::sim {

template <bool IsWrite>
using HostPointer = std::conditional_t<IsWrite, std::byte*, const std::byte*>;

template <bool IsWrite>
HostPointer<IsWrite> get_allocation_pointer(Allocation& allocation, u32 offset) {
  SpeculativeAllocation* const speculative = allocation.get_speculative_state();
  if constexpr (IsWrite) {
    return speculative != nullptr ? speculative->memory->get_write_pointer(*speculative, offset)
                                  : allocation.get_write_pointer(offset);
  } else {
    return speculative != nullptr ? speculative->memory->get_read_pointer(*speculative, offset)
                                  : allocation.get_read_pointer(offset);
  }
}

/// The host pointer to the byte at `resolved.offset + delta`, which must be in bounds.
template <bool IsWrite>
HostPointer<IsWrite> get_host_pointer(Execution& execution, const ResolvedAddress& resolved,
                                      u32 lane, i64 delta) {
  const auto offset = static_cast<u32>(resolved.offset + delta);
  switch (resolved.space) {
    case ptx::Space::Shared: return &resolved.owner_block->shared_memory[offset];
    case ptx::Space::Local: return execution.warp.get_local_pointer(lane, offset);
    case ptx::Space::Param: return &execution.get_launch().parameters[offset];
    default: return get_allocation_pointer<IsWrite>(*resolved.allocation, offset);
  }
}

/// An allocation is contiguous in host memory only within aligned chunks of this size.
template <bool IsWrite>
u32 get_chunk_bytes(const Allocation& allocation) {
  const SpeculativeAllocation* speculative = allocation.get_speculative_state();
  return speculative != nullptr && (IsWrite || speculative->is_written)
             ? SpeculativeMemory::kLineBytes
             : Allocation::kPageBytes;
}

/// Translates the deltas of an access to host pointers, with one chunk lookup for each run of lanes
/// in the same chunk.
template <bool IsWrite>
class ChunkCursor {
 public:
  explicit ChunkCursor(const ResolvedAddress& resolved)
      : resolved_(resolved), chunk_mask_(get_chunk_bytes<IsWrite>(*resolved.allocation) - 1) {}

  HostPointer<IsWrite> get_pointer(i32 delta) {
    const auto offset = static_cast<u32>(resolved_.offset + delta);
    if ((offset | chunk_mask_) != chunk_last_offset_) {
      chunk_last_offset_ = offset | chunk_mask_;
      chunk_start_ = get_allocation_pointer<IsWrite>(*resolved_.allocation, offset & ~chunk_mask_);
    }
    return chunk_start_ + (offset & chunk_mask_);
  }

 private:
  const ResolvedAddress& resolved_;
  u32 chunk_mask_;
  u32 chunk_last_offset_ = 0;
  HostPointer<IsWrite> chunk_start_ = nullptr;
};

/// Whether all lanes' bytes can be addressed from one host pointer plus the lanes' deltas.
template <bool IsWrite>
bool is_host_contiguous(const ResolvedAddress& resolved, const AccessPattern& pattern) {
  if (resolved.allocation == nullptr) return resolved.space != ptx::Space::Local;
  return ((resolved.offset + pattern.min_delta) ^ (resolved.offset + pattern.max_delta)) <
         get_chunk_bytes<IsWrite>(*resolved.allocation);
}

/// Calls `callback` with the fastest function that maps a lane to its host pointer.
template <bool IsWrite, class Callback>
void with_lane_pointer_getter(Execution& execution, const ResolvedAddress& resolved,
                              const AccessPattern& pattern, Callback callback) {
  const LaneOffsets offsets = resolved.get_lane_offsets(pattern);
  if (is_host_contiguous<IsWrite>(resolved, pattern)) {
    const HostPointer<IsWrite> first_pointer = get_host_pointer<IsWrite>(execution, resolved, 0, 0);
    return callback([&](u32 lane) { return first_pointer + pattern.deltas[lane]; });
  }
  if (resolved.allocation == nullptr) {
    return callback(
        [&, local = execution.warp.get_local_pointer(0, 0)](u32 lane) -> HostPointer<IsWrite> {
          return local + Warp::get_local_index(lane, offsets[lane]);
        });
  }
  if constexpr (!IsWrite) {
    // With no branch per lane, the host overlaps the cache misses of all lanes.
    if (get_chunk_bytes<IsWrite>(*resolved.allocation) == Allocation::kPageBytes) {
      return callback([&, page_table = resolved.allocation->get_page_table()](u32 lane) {
        const u32 lane_offset = offsets[lane];
        return page_table[lane_offset / Allocation::kPageBytes] +
               lane_offset % Allocation::kPageBytes;
      });
    }
  }
  ChunkCursor<IsWrite> cursor(resolved);
  callback([&](u32 lane) { return cursor.get_pointer(pattern.deltas[lane]); });
}

/// Calls `visitor(lane, pointer)` in ascending lane order, or descending for a store, so that the
/// lowest lane's value wins, as on an H100.
template <bool IsWrite, bool IsDescending = IsWrite, class Visitor>
void for_each_lane(Execution& execution, const ResolvedAddress& resolved,
                   const AccessPattern& pattern, LaneMask lanes, Visitor visitor) {
  with_lane_pointer_getter<IsWrite>(execution, resolved, pattern, [&](auto get_lane_pointer) {
    if constexpr (IsDescending) {
      for (LaneMask remaining = lanes; remaining.any();) {
        const u32 lane = remaining.get_last_lane();
        remaining = remaining ^ LaneMask::from_lane(lane);
        visitor(lane, get_lane_pointer(lane));
      }
    } else {
      for (const u32 lane : lanes) visitor(lane, get_lane_pointer(lane));
    }
  });
}

}  // namespace lanewise::sim
