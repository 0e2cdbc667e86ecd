#pragma once

#include <array>
#include <bit>

#include "ptx/types.hpp"

namespace lanewise::sim {

inline constexpr u32 kWarpSize = 32;

/// One value per lane.
template <class T>
using Row = std::array<T, kWarpSize>;

/// A set of lanes. Iteration yields the lane indices in ascending order.
class LaneMask {
 public:
  constexpr LaneMask() = default;
  constexpr explicit LaneMask(u32 bits) : bits_(bits) {}

  static constexpr LaneMask all() { return LaneMask(~0U); }
  static constexpr LaneMask from_lane(u32 lane) { return LaneMask(1U << lane); }
  /// Lanes [0, count).
  static constexpr LaneMask from_lane_count(u32 count) {
    return count >= kWarpSize ? all() : LaneMask((1U << count) - 1);
  }

  constexpr u32 get_bits() const { return bits_; }
  constexpr bool any() const { return bits_ != 0; }
  constexpr bool none() const { return bits_ == 0; }
  constexpr bool is_full() const { return bits_ == ~0U; }
  constexpr bool contains(u32 lane) const { return ((bits_ >> lane) & 1U) != 0; }
  constexpr bool contains_all(LaneMask other) const { return (other.bits_ & ~bits_) == 0; }
  constexpr bool intersects(LaneMask other) const { return (other.bits_ & bits_) != 0; }
  constexpr u32 count() const { return static_cast<u32>(std::popcount(bits_)); }
  /// The lowest and the highest lane. The set must not be empty.
  constexpr u32 get_first_lane() const { return static_cast<u32>(std::countr_zero(bits_)); }
  constexpr u32 get_last_lane() const { return static_cast<u32>(31 - std::countl_zero(bits_)); }

  friend constexpr bool operator==(LaneMask, LaneMask) = default;
  friend constexpr LaneMask operator&(LaneMask a, LaneMask b) {
    return LaneMask(a.bits_ & b.bits_);
  }
  friend constexpr LaneMask operator|(LaneMask a, LaneMask b) {
    return LaneMask(a.bits_ | b.bits_);
  }
  friend constexpr LaneMask operator^(LaneMask a, LaneMask b) {
    return LaneMask(a.bits_ ^ b.bits_);
  }
  friend constexpr LaneMask operator-(LaneMask a, LaneMask b) { return a & ~b; }
  constexpr LaneMask operator~() const { return LaneMask(~bits_); }
  constexpr LaneMask& operator&=(LaneMask other) { return *this = *this & other; }
  constexpr LaneMask& operator|=(LaneMask other) { return *this = *this | other; }
  constexpr LaneMask& operator-=(LaneMask other) { return *this = *this - other; }

  struct Iterator {
    u32 remaining_bits;
    constexpr u32 operator*() const { return static_cast<u32>(std::countr_zero(remaining_bits)); }
    constexpr void operator++() { remaining_bits &= remaining_bits - 1; }
    friend constexpr bool operator==(Iterator, Iterator) = default;
  };
  constexpr Iterator begin() const { return {bits_}; }
  static constexpr Iterator end() { return {0}; }

 private:
  u32 bits_ = 0;
};

/// A set of lanes for each warp of a block.
struct BlockMask {
  /// One bit per warp, set if the warp has any lane in the set.
  LaneMask warps;
  /// Indexed by warp; valid only for the warps in `warps`.
  Row<LaneMask> lanes;

  void add_warp(u32 warp, LaneMask warp_lanes) {
    lanes[warp] = warp_lanes;
    warps |= LaneMask(static_cast<u32>(warp_lanes.any()) << warp);
  }
};

/// `1 << lane` for each lane. Testing against this table vectorizes on every CPU level; a variable
/// shift does not.
inline constexpr Row<u32> kLaneBits = [] {
  Row<u32> bits{};
  for (u32 lane = 0; lane < kWarpSize; ++lane) bits[lane] = 1U << lane;
  return bits;
}();

}  // namespace lanewise::sim
