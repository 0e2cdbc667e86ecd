// Integer arithmetic, carry chains and dot products.

#include "sim/isa/handler_lifting.hpp"
#include "sim/isa/scalar_helpers.hpp"

namespace lanewise::sim {
namespace {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

/// Twice as wide as T, with the same signedness.
template <class T>
using DoubleWidth = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 2, i32, std::conditional_t<sizeof(T) == 4, i64, Int128>>,
    std::conditional_t<sizeof(T) == 2, u32, std::conditional_t<sizeof(T) == 4, u64, Uint128>>>;

/// Lets signed and unsigned forms share a handler when the register holds no sign extension.
template <class T>
using Signless = std::conditional_t<sizeof(T) >= 4, std::make_unsigned_t<T>, T>;

template <class T>
T add(T a, T b) {
  return static_cast<T>(to_element(a) + to_element(b));
}

template <class T>
T subtract(T a, T b) {
  return static_cast<T>(to_element(a) - to_element(b));
}

template <class T>
T negate(T a) {
  return subtract(T{0}, a);
}

template <class T>
T compute_abs(T a) {
  return a < 0 ? negate(a) : a;
}

i32 add_saturating(i32 a, i32 b) { return saturate<i32>(i64{a} + b); }
i32 subtract_saturating(i32 a, i32 b) { return saturate<i32>(i64{a} - b); }
u16 add_u16(u16 a, u16 b, Modifiers) { return add(a, b); }

template <class T>
T multiply_low(T a, T b) {
  return static_cast<T>(to_element(a) * to_element(b));
}

template <class T>
DoubleWidth<T> multiply_wide(T a, T b) {
  return DoubleWidth<T>{a} * DoubleWidth<T>{b};
}

template <class T>
T multiply_high(T a, T b) {
  return static_cast<T>(multiply_wide(a, b) >> kBitWidth<T>);
}

/// Bits [Shift, Shift + 32) of the product of two 24-bit values.
template <class T, u32 Shift>
T multiply_24(T a, T b) {
  const auto extend_24 = [](T value) { return static_cast<T>(static_cast<T>(value << 8) >> 8); };
  return static_cast<T>(multiply_wide(extend_24(a), extend_24(b)) >> Shift);
}

template <class T, auto Multiply, class Result = T, auto Add = add<Result>>
Result multiply_add(T a, T b, Result c) {
  return Add(Multiply(a, b), c);
}

template <class T>
T add_abs_difference(T a, T b, T c) {
  return add(c, a < b ? subtract(b, a) : subtract(a, b));
}

// Division by zero is machine-specific in PTX; on an H100, the quotient and the remainder have all
// bits set.
template <class T>
T divide(T a, T b) {
  const bool is_negation = std::is_signed_v<T> && b == static_cast<T>(-1);
  const T divisor = b == 0 || is_negation ? T{1} : b;
  // A double is precise enough that truncating it gives the exact 32-bit quotient, and its division
  // vectorizes.
  using Exact = std::conditional_t<sizeof(T) <= 4, double, T>;
  const auto quotient = static_cast<T>(static_cast<Exact>(a) / static_cast<Exact>(divisor));
  return b == 0 ? static_cast<T>(-1) : is_negation ? negate(quotient) : quotient;
}

template <class T>
T compute_rem(T a, T b) {
  const T remainder = subtract(a, multiply_low(divide(a, b), b));
  return b == 0 ? static_cast<T>(-1) : remainder;
}

template <class T>
T apply_relu(T value, Modifiers modifiers) {
  return modifiers.has(kRelu) ? std::max(value, T{0}) : value;
}

template <class T>
T compute_min(T a, T b, Modifiers modifiers) {
  return apply_relu(a < b ? a : b, modifiers);
}

template <class T>
T compute_max(T a, T b, Modifiers modifiers) {
  return apply_relu(a > b ? a : b, modifiers);
}

template <class T>
WithCarry<T> add_with_carry(T a, T b, bool carry) {
  const DoubleWidth<T> sum = DoubleWidth<T>{a} + b + carry;
  return {static_cast<T>(sum), (sum >> kBitWidth<T>) != 0};
}

/// The carry flag is set when there is no borrow. This is observable only in a chain that mixes
/// `add` and `sub`.
template <class T>
WithCarry<T> subtract_with_carry(T a, T b, bool carry) {
  return add_with_carry<T>(a, ~b, carry);
}

template <class T, auto Multiply, class U = std::make_unsigned_t<T>>
WithCarry<U> multiply_add_with_carry(U a, U b, U c, bool carry) {
  return add_with_carry(static_cast<U>(Multiply(static_cast<T>(a), static_cast<T>(b))), c, carry);
}

// The first instruction of a carry chain has no carry-in and the last has no carry-out. Both are
// derived from `Operation`, which has both.
template <auto Operation, bool InitialCarry, class... T>
auto start_carry_chain(T... sources) {
  return Operation(sources..., InitialCarry);
}

template <auto Operation, class... T>
auto end_carry_chain(T... sources) {
  return Operation(sources...).value;
}

/// Multiplies the elements of `a` by as many bytes of `b`, starting at `FirstByte`, and adds the
/// products to `c`.
template <class A, class B, u32 FirstByte>
u32 compute_dot_product(u32 a, u32 b, u32 c) {
  for (u32 i = 0; i < sizeof(u32) / sizeof(A); ++i) {
    c += static_cast<u32>(static_cast<A>(a >> (i * kBitWidth<A>)) *
                          static_cast<B>(b >> ((FirstByte + i) * 8)));
  }
  return c;
}

/// The absolute difference of each pair of packed elements, either repacked or accumulated into
/// `c`.
template <class T, bool Accumulate>
u32 compute_packed_abs_difference(u32 a, u32 b, u32 c) {
  u32 result = Accumulate ? c : 0;
  for (u32 shift = 0; shift < 32; shift += kBitWidth<T>) {
    const auto distance =
        static_cast<u32>(std::abs(static_cast<T>(a >> shift) - static_cast<T>(b >> shift)));
    result += Accumulate ? distance : distance << shift;
  }
  return result;
}

template <class T>
void add_arithmetic_rules(OpcodeTableBuilder& table) {
  using S = Signless<T>;
  constexpr std::string_view kType = kTypeName<T>;
  constexpr bool kIsCommon = sizeof(T) >= 4;
  constexpr bool kIs32Bit = sizeof(T) == 4;

  table.add({"add", kType}, "T = T T", lift_vectorized<add<S>>);
  table.add({"sub", kType}, "T = T T", lift_vectorized<subtract<S>>);
  table.add({"mul lo", kType}, "T = T T", lift_vectorized<multiply_low<S>>);
  table.add({"mul hi", kType}, "T = T T", lift_vectorized_if<kIs32Bit, multiply_high<T>>);
  table.add({"mad lo", kType}, "T = T T T",
            lift_vectorized_if<kIsCommon, multiply_add<S, multiply_low<S>>>);
  table.add({"mad hi", kType}, "T = T T T", lift_scalar<multiply_add<T, multiply_high<T>>>);
  table.add({"sad", kType}, "T = T T T", lift_scalar<add_abs_difference<T>>);
  table.add({"div", kType}, "T = T T", lift_vectorized_if<kIs32Bit, divide<T>>);
  table.add({"rem", kType}, "T = T T", lift_vectorized_if<kIs32Bit, compute_rem<T>>);
  constexpr std::string_view kOptions = std::is_same_v<T, i32> ? "relu?" : "";
  if constexpr (kIsCommon) {
    table.add({"min", kOptions, kType}, "T = T T", lift_specialized<compute_min<T>, 0>);
    table.add({"max", kOptions, kType}, "T = T T", lift_specialized<compute_max<T>, 0>);
  } else {
    table.add({"min", kType}, "T = T T", lift_scalar<compute_min<T>>);
    table.add({"max", kType}, "T = T T", lift_scalar<compute_max<T>>);
  }
  if constexpr (std::is_signed_v<T>) {
    table.add({"neg", kType}, "T = T", lift_vectorized_if<kIsCommon, negate<T>>);
    table.add({"abs", kType}, "T = T", lift_vectorized_if<kIs32Bit, compute_abs<T>>);
  }
}

template <class T>
void add_widening_rules(OpcodeTableBuilder& table, std::string_view mul_operands,
                        std::string_view mad_operands) {
  table.add({"mul wide", kTypeName<T>}, mul_operands, lift_vectorized<multiply_wide<T>>);
  table.add({"mad wide", kTypeName<T>}, mad_operands,
            lift_vectorized_if<sizeof(T) == 4, multiply_add<T, multiply_wide<T>, DoubleWidth<T>>>);
}

template <class T>
void add_24_bit_rules(OpcodeTableBuilder& table) {
  table.add({"mul24 lo", kTypeName<T>}, "T = T T", lift_scalar<multiply_24<T, 0>>);
  table.add({"mul24 hi", kTypeName<T>}, "T = T T", lift_scalar<multiply_24<T, 16>>);
  table.add({"mad24 lo", kTypeName<T>}, "T = T T T",
            lift_scalar<multiply_add<T, multiply_24<T, 0>>>);
  table.add({"mad24 hi", kTypeName<T>}, "T = T T T",
            lift_scalar<multiply_add<T, multiply_24<T, 16>>>);
}

template <auto Operation, bool InitialCarry, class U>
void add_carry_chain_rules(OpcodeTableBuilder& table, std::string_view first_opcode,
                           std::string_view carry_opcode, std::string_view types) {
  table.add({first_opcode, "cc", types}, "T carry = T T",
            lift_scalar<start_carry_chain<Operation, InitialCarry, U, U>>);
  table.add({carry_opcode, "cc", types}, "T carry = T T carry", lift_scalar<Operation>);
  table.add({carry_opcode, types}, "T = T T carry",
            lift_scalar<end_carry_chain<Operation, U, U, bool>>);
}

template <class T, auto Multiply>
void add_mad_chain_rules(OpcodeTableBuilder& table, std::string_view half, std::string_view types) {
  using U = std::make_unsigned_t<T>;
  constexpr auto kOperation = multiply_add_with_carry<T, Multiply>;
  table.add({"mad", half, "cc", types}, "T carry = T T T",
            lift_scalar<start_carry_chain<kOperation, false, U, U, U>>);
  table.add({"madc", half, "cc", types}, "T carry = T T T carry", lift_scalar<kOperation>);
  table.add({"madc", half, types}, "T = T T T carry",
            lift_scalar<end_carry_chain<kOperation, U, U, U, bool>>);
}

template <class U>
void add_extended_precision_rules(OpcodeTableBuilder& table, std::string_view types) {
  using S = std::make_signed_t<U>;
  add_carry_chain_rules<add_with_carry<U>, false, U>(table, "add", "addc", types);
  add_carry_chain_rules<subtract_with_carry<U>, true, U>(table, "sub", "subc", types);
  add_mad_chain_rules<U, multiply_low<U>>(table, "lo", types);
  add_mad_chain_rules<U, multiply_high<U>>(table, "hi", kTypeName<U>);
  add_mad_chain_rules<S, multiply_high<S>>(table, "hi", kTypeName<S>);
}

template <class Byte, class Half, class B>
void add_dot_product_rules(OpcodeTableBuilder& table, std::string_view types) {
  table.add({"dp4a", types}, "b32 = T U b32", lift_scalar<compute_dot_product<Byte, B, 0>>);
  table.add({"dp2a lo", types}, "b32 = T U b32", lift_scalar<compute_dot_product<Half, B, 0>>);
  table.add({"dp2a hi", types}, "b32 = T U b32", lift_scalar<compute_dot_product<Half, B, 2>>);
}

template <class T>
void add_vabsdiff_rules(OpcodeTableBuilder& table, std::string_view opcode,
                        std::string_view types) {
  table.add({opcode, types}, "T = U U T", lift_scalar<compute_packed_abs_difference<T, false>>);
  table.add({opcode, types, "add"}, "T = U U T",
            lift_scalar<compute_packed_abs_difference<T, true>>);
}

}  // namespace

void add_integer_rules(OpcodeTableBuilder& table) {
  add_arithmetic_rules<u16>(table);
  add_arithmetic_rules<i16>(table);
  add_arithmetic_rules<u32>(table);
  add_arithmetic_rules<i32>(table);
  add_arithmetic_rules<u64>(table);
  add_arithmetic_rules<i64>(table);

  add_widening_rules<u16>(table, "u32 = T T", "u32 = T T u32");
  add_widening_rules<i16>(table, "s32 = T T", "s32 = T T s32");
  add_widening_rules<u32>(table, "u64 = T T", "u64 = T T u64");
  add_widening_rules<i32>(table, "s64 = T T", "s64 = T T s64");
  add_24_bit_rules<u32>(table);
  add_24_bit_rules<i32>(table);

  table.add({"add sat s32"}, "T = T T", lift_scalar<add_saturating>);
  table.add({"sub sat s32"}, "T = T T", lift_scalar<subtract_saturating>);
  table.add({"mad hi sat s32"}, "T = T T T",
            lift_scalar<multiply_add<i32, multiply_high<i32>, i32, add_saturating>>);
  table.add({"mad24 hi sat s32"}, "T = T T T",
            lift_scalar<multiply_add<i32, multiply_24<i32, 16>, i32, add_saturating>>);

  table.add({"add u16x2|s16x2"}, "T = T T", lift_scalar<apply_packed2<add_u16>>);
  table.add({"min u16x2"}, "T = T T", lift_scalar<apply_packed2<compute_min<u16>>>);
  table.add({"max u16x2"}, "T = T T", lift_scalar<apply_packed2<compute_max<u16>>>);
  table.add({"min relu? s16x2"}, "T = T T", lift_scalar<apply_packed2<compute_min<i16>>>);
  table.add({"max relu? s16x2"}, "T = T T", lift_scalar<apply_packed2<compute_max<i16>>>);

  add_extended_precision_rules<u32>(table, "u32|s32");
  add_extended_precision_rules<u64>(table, "u64|s64");

  add_dot_product_rules<u8, u16, u8>(table, "u32 u32");
  add_dot_product_rules<u8, u16, i8>(table, "u32 s32");
  add_dot_product_rules<i8, i16, u8>(table, "s32 u32");
  add_dot_product_rules<i8, i16, i8>(table, "s32 s32");

  // Of the video instructions, compilers still emit only these.
  add_vabsdiff_rules<u8>(table, "vabsdiff4", "u32 u32 u32");
  add_vabsdiff_rules<i8>(table, "vabsdiff4", "s32 s32 s32");
  add_vabsdiff_rules<u16>(table, "vabsdiff2", "u32 u32 u32");
  add_vabsdiff_rules<i16>(table, "vabsdiff2", "s32 s32 s32");
}

}  // namespace lanewise::sim
