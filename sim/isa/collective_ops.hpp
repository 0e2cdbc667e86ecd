#pragma once

#include <algorithm>

#include "sim/isa/lane_mask.hpp"

namespace lanewise::sim {

enum class ShuffleMode : u8 { Up, Down, Butterfly, Index };

struct ShuffleSource {
  u32 lane = 0;
  /// False if the requested lane is outside the segment, in which case the lane reads its own
  /// value.
  bool is_in_range = false;
};

/// `control` has the clamp in bits 0-4 and the segment mask in bits 8-12.
constexpr ShuffleSource compute_shuffle_source(ShuffleMode mode, u32 lane, u32 selector,
                                               u32 control) {
  const u32 amount = selector & 31U;
  const u32 segment = (control >> 8U) & 31U;
  const auto bound = static_cast<i32>((lane & segment) | (control & 31U & ~segment));
  const u32 source = mode == ShuffleMode::Up          ? lane - amount
                     : mode == ShuffleMode::Down      ? lane + amount
                     : mode == ShuffleMode::Butterfly ? lane ^ amount
                                                      : (lane & segment) | (amount & ~segment);
  const bool is_in_range = mode == ShuffleMode::Up ? static_cast<i32>(source) >= bound
                                                   : static_cast<i32>(source) <= bound;
  return {is_in_range ? source : lane, is_in_range};
}

enum class VoteMode : u8 { All, Any, Uniform, Ballot };

constexpr u32 compute_vote_result(VoteMode mode, LaneMask true_lanes, LaneMask member_lanes) {
  switch (mode) {
    case VoteMode::All: return true_lanes == member_lanes ? 1 : 0;
    case VoteMode::Any: return true_lanes.any() ? 1 : 0;
    case VoteMode::Uniform: return true_lanes == member_lanes || true_lanes.none() ? 1 : 0;
    default: return true_lanes.get_bits();
  }
}

enum class ReduxMode : u8 { Add, Min, Max, And, Or, Xor };

constexpr u32 apply_redux_op(ReduxMode mode, bool is_signed, u32 a, u32 b) {
  const bool is_less = is_signed ? static_cast<i32>(a) < static_cast<i32>(b) : a < b;
  switch (mode) {
    case ReduxMode::Add: return a + b;
    case ReduxMode::Min: return is_less ? a : b;
    case ReduxMode::Max: return is_less ? b : a;
    case ReduxMode::And: return a & b;
    case ReduxMode::Or: return a | b;
    default: return a ^ b;
  }
}

}  // namespace lanewise::sim
