#include "sim/machine/memory/access_pattern.hpp"

#include <cstdlib>

#include "sim/isa/cpu_dispatch.hpp"
#include "sim/machine/memory/address_windows.hpp"

namespace lanewise::sim {
namespace {

bool are_banks_distinct(const Row<u32>& offsets, LaneMask lanes, BankLayout bank_layout) {
  const int shift = std::countr_zero(bank_layout.width_bytes);
  u64 used_banks = 0;
  for (const u32 lane : lanes)
    used_banks |= u64{1} << (offsets[lane] >> shift & (bank_layout.bank_count - 1));
  return static_cast<u32>(std::popcount(used_banks)) == lanes.count();
}

/// Contiguous runs of at least a sector need extra sectors only at their ends, through
/// misalignment. Inactive lanes do not break a run.
bool is_uncoalesced(const AccessPattern& pattern) {
  if (pattern.cost < 2 * pattern.ideal_cost || pattern.cost <= pattern.ideal_cost + 1) return false;
  const auto get_distance = [](i64 a, i64 b) { return static_cast<u32>(std::abs(a - b)); };
  if (get_distance(pattern.max_delta, pattern.min_delta) < kWarpSize * pattern.size_bytes)
    return false;
  const u32 span_bytes =
      (pattern.lanes.get_last_lane() - pattern.lanes.get_first_lane() + 1) * pattern.size_bytes;
  u32 run_count = 1;
  u32 previous_lane = pattern.lanes.get_first_lane();
  for (const u32 lane : pattern.lanes) {
    if (get_distance(pattern.deltas[lane], pattern.deltas[previous_lane]) >
        (lane - previous_lane) * pattern.size_bytes)
      ++run_count;
    if (run_count * kSectorBytes > span_bytes) return true;
    previous_lane = lane;
  }
  return false;
}

void assign_pattern(AccessPattern& pattern, const Row<i32>& lane_deltas, LaneMask active,
                    u32 bytes_per_lane) {
  i32 min_value = 0;
  i32 max_value = 0;
  u32 combined_bits = 0;

  std::array<u32, kWarpSize + 1> previous_ends;
  previous_ends[0] = 0;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    min_value = std::min(min_value, lane_deltas[lane]);
    max_value = std::max(max_value, lane_deltas[lane]);
    combined_bits |= static_cast<u32>(lane_deltas[lane]);

    previous_ends[lane + 1] = static_cast<u32>(lane_deltas[lane]) + bytes_per_lane;
  }
  u32 discontinuity_bits = 0;
  u32 nonlinear_bits = 0;
  const u32 lane_zero_delta = -active.get_first_lane() * bytes_per_lane;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const auto delta = static_cast<u32>(lane_deltas[lane]);
    discontinuity_bits |= kLaneBits[lane] & (delta != previous_ends[lane] ? ~0U : 0U);
    nonlinear_bits |=
        kLaneBits[lane] & (delta != lane_zero_delta + lane * bytes_per_lane ? ~0U : 0U);
  }
  pattern = {lane_deltas,
             active,
             bytes_per_lane,
             min_value,
             max_value,
             get_run_start_lanes(active, LaneMask(discontinuity_bits)),
             (combined_bits & (bytes_per_lane - 1)) == 0,
             !active.intersects(LaneMask(nonlinear_bits))};
  if (!active.is_full()) return;
  u32 uniform_difference = 0;
  for (u32 octet_start = 0; octet_start < kWarpSize; octet_start += kOctetLanes) {
    for (u32 lane = 0; lane < kOctetLanes; ++lane)
      uniform_difference |= lane_deltas[octet_start + lane] ^ lane_deltas[octet_start];
  }
  constexpr LaneMask kOctetStartLanes(0x0101'0101);
  if (uniform_difference == 0) pattern.octet_kind = AccessPattern::OctetKind::Uniform;
  if (kOctetStartLanes.contains_all(pattern.run_start_lanes))
    pattern.octet_kind = AccessPattern::OctetKind::Contiguous;
}

}  // namespace

void AccessPattern::assign(const Row<i32>& lane_deltas, LaneMask active, u32 bytes_per_lane) {
  static const auto implementation = CpuDispatch<assign_pattern>::get_function(detect_cpu_level());
  implementation(*this, lane_deltas, active, bytes_per_lane);
}

void AccessPattern::compute_cost(CostKey key, i64 first_offset, BankLayout bank_layout) {
  cost_key = key;
  cost = ideal_cost = 0;
  is_inefficient = false;
  if (!key.is_counted || key.space == ptx::Space::Const) return;
  const bool is_shared = key.space == ptx::Space::Shared;
  const LaneOffsets lane_offsets{static_cast<u32>(first_offset), *this};
  const u32 min_offset = lane_offsets.get_min();
  const u32 max_offset = lane_offsets.get_max();
  // Distinct words within a span of `bank_count` words are in different banks.
  if (is_shared && size_bytes <= bank_layout.width_bytes &&
      max_offset - (min_offset & ~(bank_layout.width_bytes - 1)) <
          bank_layout.bank_count * bank_layout.width_bytes) {
    cost = ideal_cost = 1;
    return;
  }
  Row<u32> offsets;
  lane_offsets.copy_to(offsets);
  if (is_shared && size_bytes <= bank_layout.width_bytes &&
      are_banks_distinct(offsets, lanes, bank_layout)) {
    cost = ideal_cost = 1;
  } else if (is_shared) {
    const BankAccessCost bank_cost = count_bank_wavefronts(
        offsets, lanes, size_bytes, key.is_load ? BankAccessKind::Load : BankAccessKind::Store,
        bank_layout);
    cost = bank_cost.wavefront_count;
    ideal_cost = bank_cost.ideal_wavefront_count;
    is_inefficient = cost > ideal_cost;
  } else {
    cost = run_start_lanes.count() == 1 ? max_offset / kSectorBytes - min_offset / kSectorBytes + 1
                                        : count_sectors(offsets, lanes);
    ideal_cost = std::min(cost, round_up(lanes.count() * size_bytes, kSectorBytes) / kSectorBytes);
    is_inefficient = is_uncoalesced(*this);
  }
}

}  // namespace lanewise::sim
