#pragma once

// The GPU's handling of floating-point operands and results: flush-to-zero, saturation and NaN
// propagation.

#include <bit>
#include <cmath>
#include <limits>

#include "sim/isa/scalar_helpers.hpp"

namespace lanewise::sim {

/// The canonical NaN, which is the only NaN that single-precision arithmetic produces.
inline constexpr float kNan = std::bit_cast<float>(0x7FFF'FFFFU);
/// The NaN that double-precision arithmetic produces if no operand is a NaN.
inline constexpr double kDoubleNan = std::bit_cast<double>(0xFFF8'0000'0000'0000U);

/// Under .ftz, a subnormal becomes a zero of its sign.
inline float flush_subnormal(float value, Modifiers modifiers) {
  const auto bits = std::bit_cast<u32>(value);
  const u32 subnormal_mask = modifiers.has(kFtz) ? 0x8000'0000U : ~0U;
  return std::bit_cast<float>((bits & 0x7F80'0000U) == 0 ? bits & subnormal_mask : bits);
}

inline double flush_subnormal(double value, Modifiers) { return value; }

/// Under .ftz, `result` is flushed if it is subnormal when rounded to full precision, even if
/// rounding to subnormal precision made it normal. `doubled` is the same operation scaled by two,
/// which has full precision.
inline float flush_result(float result, float doubled, Modifiers modifiers) {
  // Doubling an operand can overflow, but not when the result is this small.
  const bool is_tiny = std::abs(result) <= 0x1p-126F && std::abs(doubled) < 0x1p-125F;
  return modifiers.has(kFtz) && is_tiny ? std::copysign(0.0F, result) : result;
}

inline double flush_result(double result, double, Modifiers) { return result; }

/// Under .sat, clamps `value` to [+0, 1]; NaN becomes 0.
template <class T>
T clamp_to_unit(T value, Modifiers modifiers) {
  if (!modifiers.has(kSat)) return value;
  return value > 1 ? 1 : value > 0 ? value : 0;
}

inline double to_quiet_nan(double nan) {
  return std::bit_cast<double>(std::bit_cast<u64>(nan) | u64{1} << 51);
}

/// Returns the first NaN operand as a quiet NaN, or kDoubleNan if there is none.
inline double propagate_nan() { return kDoubleNan; }

template <class... Others>
double propagate_nan(double first, Others... others) {
  const double fallback = propagate_nan(others...);
  return std::isnan(first) ? to_quiet_nan(first) : fallback;
}

/// Converts the host's `result` to the GPU's. A double keeps the payload of a NaN operand, so pass
/// the operands in the GPU's order of NaN priority.
template <class... Operands>
float finalize_result(float result, Modifiers modifiers, Operands...) {
  return clamp_to_unit(std::isnan(result) ? kNan : flush_subnormal(result, modifiers), modifiers);
}

template <class... Operands>
double finalize_result(double result, Modifiers modifiers, Operands... operands) {
  if (modifiers.has(kIgnoreNanPayload)) return result;
  const double nan = propagate_nan(operands...);
  return std::isnan(result) ? nan : result;
}

template <class T>
T add_floats(T a, T b, Modifiers modifiers) {
  return finalize_result(flush_subnormal(a, modifiers) + flush_subnormal(b, modifiers), modifiers,
                         b, a);
}

template <class T>
T multiply_add_floats(T a, T b, T c, Modifiers modifiers) {
  const T x = flush_subnormal(a, modifiers);
  const T y = flush_subnormal(b, modifiers);
  const T z = flush_subnormal(c, modifiers);
  const T result = flush_result(std::fma(x, y, z), std::fma(2 * x, y, 2 * z), modifiers);
  return finalize_result(result, modifiers, b, c, a);
}

/// `min` or `max`. A NaN operand is ignored unless .NaN is specified, and -0 is less than +0.
template <class T, bool IsMax>
T compute_float_min_max(T a, T b, Modifiers modifiers) {
  using Bits = std::conditional_t<sizeof(T) == 8, u64, u32>;
  const bool signs_differ = std::signbit(a) != std::signbit(b);
  T x = flush_subnormal(a, modifiers);
  T y = flush_subnormal(b, modifiers);
  if (modifiers.has(kXorSign)) {
    x = std::abs(x);
    y = std::abs(y);
  }
  const auto x_bits = std::bit_cast<Bits>(x);
  const auto y_bits = std::bit_cast<Bits>(y);
  const auto tie = std::bit_cast<T>(IsMax ? x_bits & y_bits : x_bits | y_bits);
  T result = (IsMax ? x > y : x < y) ? x : y;
  result = x == y ? tie : result;
  result = std::isnan(y) ? x : result;
  if (modifiers.has(kPropagateNan) && std::isunordered(x, y)) result = x + y;
  if (modifiers.has(kXorSign) && signs_differ) result = -result;
  return finalize_result(result, {}, b, a);
}

}  // namespace lanewise::sim
