#include "sim/machine/memory/access_cost.hpp"

#include <algorithm>

#include "sim/isa/cpu_dispatch.hpp"

namespace lanewise::sim {
namespace {

/// An open-addressing hash table from a value to the first lane that has it, for up to 32 lanes.
class FirstLaneTable {
 public:
  /// Returns the first lane inserted with `value`, which is `lane` if the value is new.
  u32 find_or_insert(u32 value, u32 lane) {
    u32 slot = value * 0x9e3779b1U >> 25U;
    while (lanes_[slot] != 0 && values_[lanes_[slot] - 1] != value) {
      slot = (slot + 1) % lanes_.size();
    }
    if (lanes_[slot] == 0) {
      lanes_[slot] = static_cast<u8>(lane + 1);
      values_[lane] = value;
    }
    return lanes_[slot] - 1U;
  }

 private:
  std::array<u8, 128> lanes_{};
  Row<u32> values_{};
};

// Whether every pair of active lanes i and i ^ `lane_xor` accesses the same offset.
bool have_equal_partner_offsets(const Row<u32>& offsets, LaneMask lanes, u32 lane_xor) {
  for (const u32 lane : lanes) {
    if (lanes.contains(lane ^ lane_xor) && offsets[lane] != offsets[lane ^ lane_xor]) return false;
  }
  return true;
}

/// Compares each lane with every lower lane. This is quadratic, but it vectorizes.
u32 count_distinct_sectors(const Row<u32>& offsets, LaneMask lanes) {
  constexpr u32 kNoSector = ~0U;
  std::array<u32, 2 * kWarpSize> sectors;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    sectors[lane] = kNoSector;
    sectors[kWarpSize + lane] =
        offsets[lane] / kSectorBytes | ((lanes.get_bits() & kLaneBits[lane]) != 0 ? 0 : kNoSector);
  }
  Row<u32> is_duplicate{};
  for (std::size_t distance = 1; distance < kWarpSize; ++distance) {
    for (std::size_t lane = 0; lane < kWarpSize; ++lane)
      is_duplicate[lane] |=
          sectors[kWarpSize + lane] == sectors[kWarpSize + lane - distance] ? ~0U : 0U;
  }
  u32 first_occurrence_bits = 0;
  for (u32 lane = 0; lane < kWarpSize; ++lane)
    first_occurrence_bits |= kLaneBits[lane] & ~is_duplicate[lane];
  return (lanes & LaneMask(first_occurrence_bits)).count();
}

}  // namespace

BankAccessCost count_bank_wavefronts(const Row<u32>& offsets, LaneMask lanes, u32 size_bytes,
                                     BankAccessKind access_kind, BankLayout layout) {
  // An aligned access wider than a bank occupies a group of banks, which conflicts as one unit.
  const u32 unit_bytes = std::max(size_bytes, layout.width_bytes);
  const u32 bank_group_count = std::max(layout.bank_count * layout.width_bytes / unit_bytes, 1U);
  const u32 passes_per_unit = std::max(unit_bytes / (layout.bank_count * layout.width_bytes), 1U);
  const int unit_shift = std::countr_zero(unit_bytes);

  u32 lanes_per_phase = kWarpSize * layout.width_bytes / unit_bytes;
  if (access_kind == BankAccessKind::Load && size_bytes > layout.width_bytes &&
      (have_equal_partner_offsets(offsets, lanes, 1) ||
       have_equal_partner_offsets(offsets, lanes, 2))) {
    lanes_per_phase *= 2;
  }

  BankAccessCost cost;
  for (u32 first_lane = 0; first_lane < kWarpSize; first_lane += lanes_per_phase) {
    const LaneMask phase_lanes = lanes & (LaneMask::from_lane_count(first_lane + lanes_per_phase) -
                                          LaneMask::from_lane_count(first_lane));
    if (phase_lanes.none()) continue;
    FirstLaneTable first_lanes;
    std::array<u8, BankLayout::kMaxBankCount> queue_depths{};
    u32 max_queue_depth = 0;
    for (const u32 lane : phase_lanes) {
      const u32 word = offsets[lane] >> unit_shift;
      if (const u32 earlier_lane = first_lanes.find_or_insert(word, lane); earlier_lane != lane) {
        cost.wavefront_by_lane[lane] = cost.wavefront_by_lane[earlier_lane];
        continue;
      }
      const u32 queue_index = queue_depths[word & (bank_group_count - 1)]++;
      cost.wavefront_by_lane[lane] =
          static_cast<u8>(cost.wavefront_count + queue_index * passes_per_unit);
      max_queue_depth = std::max(max_queue_depth, queue_index + 1);
    }
    cost.wavefront_count += max_queue_depth * passes_per_unit;
    cost.ideal_wavefront_count += passes_per_unit;
  }
  return cost;
}

u32 count_sectors(const Row<u32>& offsets, LaneMask lanes) {
  static const auto implementation =
      CpuDispatch<count_distinct_sectors>::get_function(detect_cpu_level());
  return implementation(offsets, lanes);
}

}  // namespace lanewise::sim
