#pragma once

#include <string_view>

#include "ptx/types.hpp"

namespace lanewise::sim {

// The rounding mode of a floating-point result. Zero is round to nearest, ties to even.
inline constexpr u32 kRz = 1, kRm = 2, kRp = 3, kRoundingMask = 3;
inline constexpr u32 kRna = 1U << 2;
// Rounding to an integral value.
inline constexpr u32 kRni = 1U << 3, kRzi = 1U << 4, kRmi = 1U << 5, kRpi = 1U << 6;

inline constexpr u32 kFtz = 1U << 7, kSat = 1U << 8, kSatFinite = 1U << 9, kRelu = 1U << 10;
inline constexpr u32 kPropagateNan = 1U << 11, kXorSign = 1U << 12;
inline constexpr u32 kClamp = 1U << 13, kShiftAmount = 1U << 14;

// A comparison operator is encoded as the set of orderings for which it is true.
inline constexpr u32 kLess = 1U << 15, kEqual = 1U << 16, kGreater = 1U << 17;
inline constexpr u32 kUnordered = 1U << 18;
inline constexpr u32 kAnd = 1U << 19, kOr = 1U << 20, kXor = 1U << 21;

// A `testp` operator is encoded as the set of floating-point classes for which it is true.
inline constexpr u32 kNormal = 1U << 22, kSubnormal = 1U << 23, kInfinite = 1U << 24;
inline constexpr u32 kNotANumber = 1U << 25;

/// Internal, not a PTX modifier: skips NaN payload propagation, so the result is valid only if it
/// is not a NaN.
inline constexpr u32 kIgnoreNanPayload = 1U << 26;

/// The modifier bits of one instruction form, as passed to its scalar function.
struct Modifiers {
  u32 bits = 0;

  constexpr bool has(u32 mask) const { return (bits & mask) != 0; }
  constexpr u32 get_rounding() const { return bits & kRoundingMask; }
};

/// Returns zero for a default such as `rn`, and for a modifier that only selects the function, such
/// as `wide`.
u32 get_modifier_bits(std::string_view name);

}  // namespace lanewise::sim
