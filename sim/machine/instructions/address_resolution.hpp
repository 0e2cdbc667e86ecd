#pragma once

// Turns the address operand of a warp's access into an offset and an AccessPattern.

#include "sim/machine/execution.hpp"
#include "sim/machine/memory/address_windows.hpp"

namespace lanewise::sim {

/// An address resolved to the allocation or state space that contains it, or is nearest to it.
struct ResolvedAddress {
  ptx::Space space = ptx::Space::Global;
  /// Null outside global and constant memory, and for a wild address.
  Allocation* allocation = nullptr;
  i64 offset = 0;
  /// The range of valid offsets.
  i64 valid_begin = 0;
  i64 valid_end = 0;
  /// For shared memory.
  Block* owner_block = nullptr;

  SpeculativeAllocation* get_speculative_state() const {
    return allocation != nullptr ? allocation->get_speculative_state() : nullptr;
  }
  /// For a valid access whose first active lane has this address.
  LaneOffsets get_lane_offsets(const AccessPattern& pattern) const {
    return {static_cast<u32>(offset), pattern};
  }
  bool is_in_bounds(i64 begin_delta, i64 end_delta) const {
    return offset + begin_delta >= valid_begin && offset + end_delta <= valid_end;
  }
};

inline ResolvedAddress make_resolved_address(Allocation& allocation, ptx::Space space, i64 offset) {
  return {space, &allocation, offset, 0, static_cast<i64>(allocation.size())};
}

/// Resolves an address in a block's shared memory. The reserved range below kSharedStart is out of
/// bounds.
inline ResolvedAddress make_resolved_address(Block& block, u32 address) {
  return {
      ptx::Space::Shared, nullptr, address, kSharedStart, std::ssize(block.shared_memory), &block};
}

inline ResolvedAddress resolve_address(Execution& execution, ptx::Space space, u64 address) {
  if (space == ptx::Space::Generic) space = get_address_space(address);
  const auto low_bits = static_cast<u32>(address);
  switch (space) {
    case ptx::Space::Shared: {
      Block* owner_block = low_bits < kClusterRankStride
                               ? &execution.block
                               : execution.find_cluster_peer(low_bits / kClusterRankStride - 1);
      if (owner_block == nullptr) return {space, nullptr, low_bits};
      return {space,
              nullptr,
              low_bits % kClusterRankStride,
              execution.program.uses_reserved_shared ? 0 : kSharedStart,
              std::ssize(owner_block->shared_memory),
              owner_block};
    }
    case ptx::Space::Local: return {space, nullptr, low_bits, 0, execution.get_local_end()};
    case ptx::Space::Param: return {space, nullptr, low_bits, 0, execution.program.parameter_bytes};
    default: {
      Allocation* allocation = execution.get_launch().memory.find_nearest_allocation({address});
      if (allocation == nullptr) return {space};
      return make_resolved_address(*allocation, space,
                                   static_cast<i64>(address - allocation->get_base().value));
    }
  }
}

inline u64 get_lane_address(Execution& execution, const Op& op, u32 lane) {
  const u64 base = op.has_wide_address ? execution.registers.get_row<u64>(op.operands[0])[lane]
                                       : execution.registers.get_row<u32>(op.operands[0])[lane];
  return base + op.address_offset +
         (op.is_frame_relative ? execution.get_group().get_frame_base().local : 0);
}

inline void compute_deltas(const Row<u32>& addresses, LaneMask lanes, Row<i32>& deltas) {
  if (lanes.is_full()) {
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      deltas[lane] = static_cast<i32>(addresses[lane] - addresses[0]);
    return;
  }
  const u32 first_address = addresses[lanes.get_first_lane()];
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u32 lane_mask = (lanes.get_bits() & kLaneBits[lane]) != 0 ? ~0U : 0U;
    deltas[lane] = static_cast<i32>((addresses[lane] - first_address) & lane_mask);
  }
}

/// Returns false if a lane's address is 2 GiB or more from the first lane's.
inline bool compute_deltas(Execution& execution, const Op& op, LaneMask lanes, Row<i32>& deltas) {
  if (!op.has_wide_address) {
    compute_deltas(execution.registers.get_row<u32>(op.operands[0]), lanes, deltas);
    return true;
  }
  const Row<u64>& row = execution.registers.get_row<u64>(op.operands[0]);
  const u64 first_address = row[lanes.get_first_lane()];
  u32 overflow_bits = 0;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u32 lane_mask = (lanes.get_bits() & kLaneBits[lane]) != 0 ? ~0U : 0U;
    deltas[lane] = static_cast<i32>(static_cast<u32>(row[lane] - first_address) & lane_mask);
    overflow_bits |=
        static_cast<u32>((row[lane] - first_address + (u64{1} << 31U)) >> 32U) & lane_mask;
  }
  return overflow_bits == 0;
}

/// Updates the instruction's cached AccessPattern, and returns it.
inline AccessPattern& update_cached_pattern(Execution& execution, const Row<i32>& deltas,
                                            LaneMask lanes, u32 size) {
  AccessPattern& pattern = execution.get_cached_pattern();
  if (!pattern.matches(deltas, lanes, size)) [[unlikely]]
    pattern.assign(deltas, lanes, size);
  return pattern;
}

/// Whether every lane's access is aligned and in bounds.
inline bool is_valid_access(const ResolvedAddress& resolved, u64 address,
                            const AccessPattern& pattern) {
  return pattern.is_aligned && ((address | resolved.offset) & (pattern.size_bytes - 1)) == 0 &&
         resolved.is_in_bounds(pattern.min_delta, i64{pattern.max_delta} + pattern.size_bytes);
}

}  // namespace lanewise::sim
