#pragma once

#include "sim/isa/lane_mask.hpp"
#include "sim/machine/device_spec.hpp"

namespace lanewise::sim {

struct BankLayout {
  static constexpr u32 kMaxBankCount = 64;

  /// A power of two up to kMaxBankCount.
  u32 bank_count = kDeviceSpec.shared_bank_count;
  /// 4 or 8.
  u32 width_bytes = kDeviceSpec.shared_bank_bytes;

  u32 get_bank(u32 offset) const { return offset / width_bytes % bank_count; }
  friend bool operator==(const BankLayout&, const BankLayout&) = default;
};

enum class BankAccessKind : u8 { Load, Store, Matrix };

/// The cost, in wavefronts, of one warp-wide access to shared memory.
struct BankAccessCost {
  u32 wavefront_count = 0;
  /// The count without bank conflicts: one for each phase that has an active lane.
  u32 ideal_wavefront_count = 0;
  /// The zero-based index of the wavefront that serves each active lane.
  Row<u8> wavefront_by_lane{};
};

/// Applies the bank conflict rule measured on an H100; see docs/model.md. `size_bytes` is per lane.
BankAccessCost count_bank_wavefronts(const Row<u32>& offsets, LaneMask lanes, u32 size_bytes,
                                     BankAccessKind access_kind, BankLayout layout);

inline constexpr u32 kSectorBytes = kDeviceSpec.sector_bytes;

/// Counts the distinct sectors that a global access touches.
u32 count_sectors(const Row<u32>& offsets, LaneMask lanes);

}  // namespace lanewise::sim
