// Conversion instructions: cvt.

#include "sim/isa/handler_lifting.hpp"
#include "sim/isa/small_floats.hpp"

namespace lanewise::sim {
namespace {

constexpr std::string_view kIntegerRoundings = "rni|rzi|rmi|rpi";

template <class T>
constexpr bool kIsSmallFloat = std::is_class_v<T>;

/// The host type of a register value of type `T`: the raw bits for a SmallFloat.
template <class T>
using RegisterValue = std::conditional_t<kIsSmallFloat<T>, u16, T>;

template <class T, class... Candidates>
constexpr bool kIsOneOf = (std::is_same_v<T, Candidates> || ...);

/// Reads a floating-point source as a float or double. In `cvt`, .ftz affects only f32.
template <class From>
auto read_float_source(RegisterValue<From> a, Modifiers modifiers) {
  if constexpr (kIsSmallFloat<From>) {
    return From::widen(a);
  } else {
    return flush_subnormal(a, modifiers);
  }
}

template <class T>
T round_to_integral(T a, Modifiers modifiers) {
  if (modifiers.has(kRni)) return std::nearbyint(a);
  if (modifiers.has(kRzi)) return std::trunc(a);
  if (modifiers.has(kRmi)) return std::floor(a);
  return modifiers.has(kRpi) ? std::ceil(a) : a;
}

template <class To, class From>
To convert_int_to_int(From a, Modifiers modifiers) {
  using Limits = std::numeric_limits<To>;
  if (modifiers.has(kSat) && !std::in_range<To>(a)) return a > 0 ? Limits::max() : Limits::min();
  return static_cast<To>(a);
}

/// Always saturates. NaN converts to 0 if both types have at most 32 bits, and otherwise to a value
/// with only the top bit set.
template <class To, class From>
To convert_float_to_int(RegisterValue<From> a, Modifiers modifiers) {
  using Limits = std::numeric_limits<To>;
  const auto rounded = round_to_integral(read_float_source<From>(a, modifiers), modifiers);
  using Float = decltype(+rounded);
  constexpr auto kMinValue = static_cast<Float>(Limits::min());
  constexpr Float kMaxValuePlusOne = static_cast<Float>((Limits::max() >> 1) + 1) * 2;
  constexpr auto kNanResult =
      static_cast<To>(sizeof(To) == 8 || sizeof(a) == 8 ? u64{1} << (kBitWidth<To> - 1) : 0);
  const Float lower_clamped = rounded > kMinValue ? rounded : kMinValue;
  const auto in_range = static_cast<To>(lower_clamped < kMaxValuePlusOne ? lower_clamped : 0);
  return std::isnan(rounded) ? kNanResult : rounded >= kMaxValuePlusOne ? Limits::max() : in_range;
}

/// Folds the low bits that a double would round off into a sticky bit, to avoid double rounding.
template <class From>
double to_double_with_sticky_bit(From a) {
  if constexpr (sizeof(From) == 8) {
    if (std::abs(static_cast<double>(a)) >= 0x1p53 && a % 2048 != 0) a = (a & ~From{2047}) | 2048;
  }
  return static_cast<double>(a);
}

template <class To, class From>
RegisterValue<To> convert_int_to_float(From a, Modifiers modifiers) {
  if constexpr (kIsSmallFloat<To>) {
    return To::finalize_result(to_double_with_sticky_bit(a), modifiers);
  } else {
    return clamp_to_unit(static_cast<To>(a), modifiers);
  }
}

/// Conversions to and from f64 keep a NaN's sign and as much of its payload as fits.
template <class To>
RegisterValue<To> convert_nan(double nan) {
  const double quiet_nan = to_quiet_nan(nan);
  if constexpr (kIsSmallFloat<To>) {
    const auto bits = std::bit_cast<u64>(quiet_nan);
    const u64 payload = bits >> (52 - To::kFractionBits) & To::kNanBits;
    return static_cast<u16>((bits >> 63) * To::kSignBit | payload);
  } else {
    return static_cast<To>(quiet_nan);
  }
}

template <class To, class From>
RegisterValue<To> convert_float_to_float(RegisterValue<From> a, Modifiers modifiers) {
  // The source is not flushed in a conversion to f16.
  const auto source = read_float_source<From>(a, std::is_same_v<To, F16> ? Modifiers{} : modifiers);
  const auto value = clamp_to_unit(round_to_integral(source, modifiers), modifiers);
  if constexpr (std::is_same_v<From, double>) {
    const bool is_bit_copy = std::is_same_v<To, double> && modifiers.bits == 0;
    if (std::isnan(value) && !is_bit_copy) return convert_nan<To>(value);
  }
  if constexpr (kIsSmallFloat<To>) {
    return static_cast<u16>(To::narrow(value, modifiers));
  } else if constexpr (std::is_same_v<From, double>) {
    return flush_result(static_cast<To>(value), static_cast<To>(2 * value), modifiers);
  } else {
    // Unless the conversion does arithmetic, the bits are only copied and a NaN is preserved.
    const bool is_arithmetic =
        (std::is_same_v<From, F16> && std::is_same_v<To, float>) || modifiers.has(~kRoundingMask);
    return is_arithmetic ? finalize_result(value, modifiers) : value;
  }
}

/// `a` becomes the upper half and `b` the lower half.
template <class To>
u32 convert_floats_to_packed(float a, float b, Modifiers modifiers) {
  return To::narrow(a, modifiers) * 2 * To::kSignBit | To::narrow(b, modifiers);
}

template <class To, class From>
u32 convert_packed_to_packed(u32 a, Modifiers modifiers) {
  return convert_floats_to_packed<To>(From::widen(a / (2 * From::kSignBit)), From::widen(a),
                                      modifiers);
}

u32 convert_float_to_tf32(float a, Modifiers modifiers) {
  if (!modifiers.has(kRna) || !std::isnan(a)) return Tf32::narrow(a, modifiers) << 13;
  // The GPU implements .rna with integer arithmetic, which treats a NaN like an infinity.
  return ((std::bit_cast<u32>(a) >> 13) - (modifiers.has(kSatFinite) ? 1 : 0)) << 13;
}

/// Saturates `a` and `b` to `Bits` bits each and shifts them into `c`.
template <u32 Bits, bool Signed>
u32 pack_integers(i32 a, i32 b, u32 c) {
  constexpr i32 kMask = (1 << Bits) - 1;
  constexpr i32 kMinValue = Signed ? -(1 << (Bits - 1)) : 0;
  const auto saturate_field = [&](i32 value) {
    return static_cast<u32>(std::clamp(value, kMinValue, kMinValue + kMask) & kMask);
  };
  return (c << Bits | saturate_field(a)) << Bits | saturate_field(b);
}

template <bool Signed>
u32 pack_halves(i32 a, i32 b) {
  return pack_integers<16, Signed>(a, b, 0);
}

template <class To, class From>
void add_int_to_int_rule(OpcodeTableBuilder& table) {
  using Limits = std::numeric_limits<From>;
  constexpr bool kAlwaysFits = std::in_range<To>(Limits::min()) && std::in_range<To>(Limits::max());
  // Compilers extend with the same signedness on both sides, and truncate as unsigned.
  constexpr bool kIsCommon = std::is_signed_v<To> == std::is_signed_v<From> && sizeof(To) > 1 &&
                             (std::is_unsigned_v<To> || sizeof(To) > sizeof(From));
  constexpr auto kConvert = convert_int_to_int<To, From>;
  HandlerSelector selector = lift_scalar<kConvert>;
  if constexpr (kIsCommon) selector = lift_specialized<kConvert, 0>;
  table.add({"cvt", kAlwaysFits ? "" : "sat?", kTypeName<To>, kTypeName<From>}, "T = U", selector);
}

template <class Float, class Integer>
void add_float_int_rules(OpcodeTableBuilder& table) {
  constexpr bool kIsCommon = !kIsSmallFloat<Float> && sizeof(Integer) == 4;
  constexpr auto kToFloat = convert_int_to_float<Float, Integer>;
  constexpr auto kToInteger = convert_float_to_int<Integer, Float>;
  HandlerSelector to_float = lift_scalar<kToFloat>;
  HandlerSelector to_integer = lift_scalar<kToInteger>;
  if constexpr (kIsCommon) {
    to_float = lift_specialized<kToFloat, 0>;
    to_integer = lift_specialized<kToInteger, kRzi>;
  }
  if constexpr (std::is_same_v<Float, float> && std::is_same_v<Integer, i32>) {
    to_integer = lift_specialized<kToInteger, kRzi, kRni, kRmi, kRzi | kFtz, kRni | kFtz>;
  }
  constexpr std::string_view kOptions = std::is_same_v<Float, float>  ? "ftz? sat?"
                                        : std::is_same_v<Float, Bf16> ? ""
                                                                      : "sat?";
  table.add({"cvt", kFloatRoundings, kOptions, kTypeName<Float>, kTypeName<Integer>}, "T = U",
            to_float);
  table.add({"cvt", kIntegerRoundings, kOptions, kTypeName<Integer>, kTypeName<Float>}, "T = U",
            to_integer);
}

template <class... Integers>
void add_integer_conversions(OpcodeTableBuilder& table) {
  const auto add_rules_for_result = [&]<class To>(To) {
    (add_int_to_int_rule<To, Integers>(table), ...);
  };
  (add_rules_for_result(Integers{}), ...);
  (add_float_int_rules<F16, Integers>(table), ...);
  (add_float_int_rules<Bf16, Integers>(table), ...);
  (add_float_int_rules<float, Integers>(table), ...);
  (add_float_int_rules<double, Integers>(table), ...);
}

template <class To, class From, u32... CommonModifiers>
void add_float_to_float_rule(OpcodeTableBuilder& table, std::string_view rounding) {
  table.add({"cvt", rounding, kIsOneOf<float, To, From> ? "ftz?" : "",
             kIsOneOf<Bf16, To, From> ? "" : "sat?", kTypeName<To>, kTypeName<From>},
            "T = U", lift_specialized<convert_float_to_float<To, From>, CommonModifiers...>);
}

template <class Half>
void add_half_conversions(OpcodeTableBuilder& table) {
  add_float_to_float_rule<Half, Half>(table, "rni|rzi|rmi|rpi?");
  add_float_to_float_rule<Half, float, 0>(table, kFloatRoundings);
  add_float_to_float_rule<Half, double>(table, kFloatRoundings);
  constexpr std::string_view kWideningRoundings = std::is_same_v<Half, Bf16> ? "rn|rz|rm|rp?" : "";
  add_float_to_float_rule<float, Half, 0>(table, kWideningRoundings);
  add_float_to_float_rule<double, Half>(table, kWideningRoundings);
  table.add({"cvt rn|rz relu? satfinite?", Half::kName, "f32"}, "T = U",
            lift_scalar<convert_float_to_float<Half, float>>);
  table.add({"cvt rn|rz relu? satfinite?", Half::kPackedName, "f32"}, "T = U U",
            lift_specialized<convert_floats_to_packed<Half>, 0>);
}

template <class Fp8>
void add_fp8_conversions(OpcodeTableBuilder& table) {
  constexpr std::string_view kSyntax = "cvt rn satfinite relu?";
  table.add({kSyntax, Fp8::kPackedName, "f32"}, "T = U U",
            lift_scalar<convert_floats_to_packed<Fp8>>);
  table.add({kSyntax, Fp8::kPackedName, "f16x2"}, "T = U",
            lift_scalar<convert_packed_to_packed<Fp8, F16>>);
  table.add({"cvt rn relu? f16x2", Fp8::kPackedName}, "T = U",
            lift_scalar<convert_packed_to_packed<F16, Fp8>>);
}

}  // namespace

void add_conversion_rules(OpcodeTableBuilder& table) {
  add_integer_conversions<u8, i8, u16, i16, u32, i32, u64, i64>(table);

  add_float_to_float_rule<float, float, kSat, kRni, kRzi, kRmi, kRpi, kRzi | kFtz, kRni | kFtz>(
      table, "rni|rzi|rmi|rpi?");
  add_float_to_float_rule<double, double>(table, "rni|rzi|rmi|rpi?");
  add_float_to_float_rule<float, double, 0, kFtz>(table, kFloatRoundings);
  add_float_to_float_rule<double, float, 0, kFtz>(table, "");
  add_half_conversions<F16>(table);
  add_half_conversions<Bf16>(table);
  add_float_to_float_rule<F16, Bf16>(table, "rn|rz|rm|rp?");
  add_float_to_float_rule<Bf16, F16>(table, "rn|rz|rm|rp?");
  add_fp8_conversions<E4m3>(table);
  add_fp8_conversions<E5m2>(table);
  table.add({"cvt rna satfinite? tf32 f32"}, "T = U", lift_scalar<convert_float_to_tf32>);
  table.add({"cvt rn|rz relu? tf32 f32"}, "T = U", lift_scalar<convert_float_to_tf32>);

  table.add({"cvt pack sat u16 s32"}, "u32 = U U", lift_scalar<pack_halves<false>>);
  table.add({"cvt pack sat s16 s32"}, "u32 = U U", lift_scalar<pack_halves<true>>);
  constexpr std::string_view kPackOperands = "u32 = s32 s32 b32";
  table.add({"cvt pack sat u8 s32 b32"}, kPackOperands, lift_scalar<pack_integers<8, false>>);
  table.add({"cvt pack sat s8 s32 b32"}, kPackOperands, lift_scalar<pack_integers<8, true>>);
  table.add({"cvt pack sat u4 s32 b32"}, kPackOperands, lift_scalar<pack_integers<4, false>>);
  table.add({"cvt pack sat s4 s32 b32"}, kPackOperands, lift_scalar<pack_integers<4, true>>);
  table.add({"cvt pack sat u2 s32 b32"}, kPackOperands, lift_scalar<pack_integers<2, false>>);
  table.add({"cvt pack sat s2 s32 b32"}, kPackOperands, lift_scalar<pack_integers<2, true>>);
}

}  // namespace lanewise::sim
