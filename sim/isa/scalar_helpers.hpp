#pragma once

// Helpers for scalar functions of any type.

#include <algorithm>
#include <limits>
#include <string_view>
#include <type_traits>

#include "sim/isa/modifiers.hpp"

namespace lanewise::sim {

template <class T>
inline constexpr u32 kBitWidth = sizeof(T) * 8;

/// The name of the PTX type that corresponds to T.
template <class T>
inline constexpr std::string_view kTypeName = T::kName;
template <>
inline constexpr std::string_view kTypeName<u8> = "u8";
template <>
inline constexpr std::string_view kTypeName<i8> = "s8";
template <>
inline constexpr std::string_view kTypeName<u16> = "u16";
template <>
inline constexpr std::string_view kTypeName<i16> = "s16";
template <>
inline constexpr std::string_view kTypeName<u32> = "u32";
template <>
inline constexpr std::string_view kTypeName<i32> = "s32";
template <>
inline constexpr std::string_view kTypeName<u64> = "u64";
template <>
inline constexpr std::string_view kTypeName<i64> = "s64";
template <>
inline constexpr std::string_view kTypeName<float> = "f32";
template <>
inline constexpr std::string_view kTypeName<double> = "f64";

/// The name of the PTX bit-size type with the size of T.
template <class T>
inline constexpr std::string_view kBitTypeName = sizeof(T) == 2   ? "b16"
                                                 : sizeof(T) == 4 ? "b32"
                                                                  : "b64";

inline constexpr std::string_view kFloatRoundings = "rn|rz|rm|rp";

template <class T>
constexpr T saturate(i64 value) {
  static_assert(sizeof(T) < sizeof(i64));
  using Limits = std::numeric_limits<T>;
  return static_cast<T>(std::clamp<i64>(value, Limits::min(), Limits::max()));
}

/// Applies a function of 16-bit values to both halves of 32-bit registers.
template <auto Function, class... Packed>
u32 apply_to_both_halves(Modifiers modifiers, Packed... packed) {
  const auto low = static_cast<u16>(Function(static_cast<u16>(packed)..., modifiers));
  const auto high = static_cast<u16>(Function(static_cast<u16>(packed >> 16)..., modifiers));
  return low | u32{high} << 16;
}

// The packed forms of functions of one, two and three 16-bit operands.
template <auto Function>
u32 apply_packed1(u32 a, Modifiers modifiers) {
  return apply_to_both_halves<Function>(modifiers, a);
}

template <auto Function>
u32 apply_packed2(u32 a, u32 b, Modifiers modifiers) {
  return apply_to_both_halves<Function>(modifiers, a, b);
}

template <auto Function>
u32 apply_packed3(u32 a, u32 b, u32 c, Modifiers modifiers) {
  return apply_to_both_halves<Function>(modifiers, a, b, c);
}

}  // namespace lanewise::sim
