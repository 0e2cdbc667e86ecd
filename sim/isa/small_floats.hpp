#pragma once

// Software implementations of the floating-point formats that the host lacks. Values are passed as
// raw bits.

#include "sim/isa/float_ops.hpp"

namespace lanewise::sim {

template <u32 ExponentBits, u32 FractionBits, bool HasInfinity = true>
struct SmallFloat {
  static constexpr u32 kFractionBits = FractionBits;
  static constexpr u32 kBias = (1U << (ExponentBits - 1)) - 1;
  static constexpr u32 kSignBit = 1U << (ExponentBits + FractionBits);
  static constexpr u32 kNanBits = kSignBit - 1;
  static constexpr u32 kOne = kBias << FractionBits;
  static constexpr u32 kMaxFiniteBits =
      HasInfinity ? kNanBits - (1U << FractionBits) : kNanBits - 1;

  /// Converts `bits` to a float, exactly.
  static float widen(u32 bits) {
    const u32 magnitude = bits & kNanBits;
    u32 wide = magnitude << (23 - FractionBits);
    if constexpr (ExponentBits < 8) {
      constexpr auto kMinSubnormal = std::bit_cast<float>((128 - kBias - FractionBits) << 23);
      const auto subnormal = std::bit_cast<u32>(static_cast<i32>(magnitude) * kMinSubnormal);
      wide = magnitude > kMaxFiniteBits ? wide | 0x7F80'0000U : wide + ((127 - kBias) << 23);
      wide = magnitude < 1U << FractionBits ? subnormal : wide;
    }
    return std::bit_cast<float>(wide | (bits & kSignBit) << (31 - ExponentBits - FractionBits));
  }

  /// Converts a float or double to this format with a single rounding, applying the rounding mode,
  /// .satfinite and .relu.
  template <class T>
  static u32 narrow(T value, Modifiers modifiers) {
    using Bits = std::conditional_t<sizeof(T) == 8, u64, u32>;
    constexpr Bits kWideFractionBits = std::numeric_limits<T>::digits - 1;
    constexpr Bits kMinNormalExponent = std::numeric_limits<T>::max_exponent - kBias;

    const bool is_negative = std::bit_cast<Bits>(value) >> (kBitWidth<T> - 1) != 0;
    const auto magnitude = std::bit_cast<Bits>(std::abs(value));
    const Bits exponent = std::max(magnitude >> kWideFractionBits, Bits{1});
    const Bits significand = magnitude - ((exponent - 1) << kWideFractionBits);
    const Bits clamped_exponent = std::max(exponent, kMinNormalExponent);
    const Bits dropped_bits = std::min(
        kWideFractionBits - FractionBits + clamped_exponent - exponent, kWideFractionBits + 2);

    const Bits half_ulp = Bits{1} << (dropped_bits - 1);
    const bool is_directed = modifiers.get_rounding() != 0;
    const bool is_away_from_zero = modifiers.get_rounding() == (is_negative ? kRm : kRp);
    const Bits tie_increment = modifiers.has(kRna) ? 1 : significand >> dropped_bits & 1;
    const Bits increment = !is_directed        ? half_ulp - 1 + tie_increment
                           : is_away_from_zero ? 2 * half_ulp - 1
                                               : 0;
    const Bits rounded = ((clamped_exponent - kMinNormalExponent) << FractionBits) +
                         ((significand + increment) >> dropped_bits);

    const bool stays_finite =
        modifiers.has(kSatFinite) || (is_directed && !is_away_from_zero && !std::isinf(value));
    const Bits result = std::min(rounded, Bits{stays_finite ? kMaxFiniteBits : kMaxFiniteBits + 1});
    const Bits sign = std::bit_cast<Bits>(value) >> (kBitWidth<T> - 1);
    const Bits with_sign = modifiers.has(kRelu) && is_negative ? 0 : result | sign * kSignBit;
    return static_cast<u32>(std::isnan(value) ? kNanBits : with_sign);
  }

  /// Under .ftz, a subnormal becomes a zero of its sign.
  static u32 flush_subnormal(u32 bits, Modifiers modifiers) {
    return modifiers.has(kFtz) && (bits & kNanBits) < 1U << FractionBits ? bits & kSignBit : bits;
  }

  /// Converts an operand in this format to a float, applying .ftz.
  static float read_operand(u32 bits, Modifiers modifiers) {
    return widen(flush_subnormal(bits, modifiers));
  }

  /// Converts the result of an operation to this format, applying .sat, rounding and .ftz.
  template <class T>
  static u16 finalize_result(T value, Modifiers modifiers) {
    const T clamped = clamp_to_unit(value, modifiers);
    const u32 result = narrow(clamped, modifiers);
    // As in flush_result. The threshold is a quarter of a subnormal ulp below the smallest normal
    // value.
    const T min_normal = widen(1U << FractionBits);
    const bool is_tiny = std::abs(clamped) < min_normal - min_normal / (4U << FractionBits);
    return static_cast<u16>(modifiers.has(kFtz) && is_tiny ? result & kSignBit : result);
  }
};

struct F16 : SmallFloat<5, 10> {
  static constexpr std::string_view kName = "f16", kPackedName = "f16x2";
};
struct Bf16 : SmallFloat<8, 7> {
  static constexpr std::string_view kName = "bf16", kPackedName = "bf16x2";
};
struct E4m3 : SmallFloat<4, 3, false> {
  static constexpr std::string_view kPackedName = "e4m3x2";
};
struct E5m2 : SmallFloat<5, 2> {
  static constexpr std::string_view kPackedName = "e5m2x2";
};
/// Occupies the top 19 bits of a register.
using Tf32 = SmallFloat<8, 10>;

// A float has more than twice the precision of these formats, so double rounding does not change
// the result.
template <class Format>
u16 add_halves(u16 a, u16 b, Modifiers modifiers) {
  return Format::finalize_result(
      Format::read_operand(a, modifiers) + Format::read_operand(b, modifiers), modifiers);
}

template <class Format, bool IsMax>
u16 compute_half_min_max(u16 a, u16 b, Modifiers modifiers) {
  const float x = Format::read_operand(a, modifiers);
  const float y = Format::read_operand(b, modifiers);
  return Format::finalize_result(compute_float_min_max<float, IsMax>(x, y, modifiers), modifiers);
}

}  // namespace lanewise::sim
