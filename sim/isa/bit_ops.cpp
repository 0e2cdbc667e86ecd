// Logic, shifts, bit fields and byte permutation.

#include "sim/isa/handler_lifting.hpp"
#include "sim/isa/scalar_helpers.hpp"

namespace lanewise::sim {
namespace {

template <class T>
T bit_and(T a, T b) {
  return a & b;
}

template <class T>
T bit_or(T a, T b) {
  return a | b;
}

template <class T>
T bit_xor(T a, T b) {
  return a ^ b;
}

template <class T>
T bit_not(T a) {
  return static_cast<T>(~a);
}

template <class T>
T logical_not(T a) {
  return a == 0;
}

u32 apply_truth_table(u32 a, u32 b, u32 c, u32 truth_table) {
  u32 result = 0;
  for (u32 row = 0; row < 8; ++row) {
    const u32 minterm = (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    result |= minterm & (0U - (truth_table >> row & 1));
  }
  return result;
}

std::pair<u32, bool> apply_truth_table_and_test(u32 a, u32 b, u32 c, u32 truth_table, bool q,
                                                Modifiers modifiers) {
  const u32 result = apply_truth_table(a, b, c, truth_table);
  return {result, modifiers.has(kAnd) ? result != 0 && q : result != 0 || q};
}

// A shift by the type's width or more shifts out every bit. `count` has the width of the register
// element; otherwise the loops would not vectorize.
template <class T>
T shift_left(T a, u32 amount) {
  const RowElement<T> count = amount;
  const RowElement<T> shifted = to_element(a) << (count % kBitWidth<T>);
  return static_cast<T>(count < kBitWidth<T> ? shifted : 0);
}

template <class T>
T shift_right(T a, u32 amount) {
  const RowElement<T> count = amount;
  const RowElement<T> fill = a < T{0} ? ~RowElement<T>{0} : 0;
  const RowElement<T> shifted = (to_element(a) ^ fill) >> (count % kBitWidth<T>);
  return static_cast<T>((count < kBitWidth<T> ? shifted : 0) ^ fill);
}

/// Limits `amount` to [0, 32] according to .clamp or .wrap.
u32 limit_bit_count(u32 amount, Modifiers modifiers) {
  return modifiers.has(kClamp) ? std::min(amount, 32U) : amount % 32;
}

u32 funnel_shift_left(u32 low, u32 high, u32 amount, Modifiers modifiers) {
  const u32 count = limit_bit_count(amount, modifiers);
  return shift_left(high, count) | shift_right(low, 32 - count);
}

u32 funnel_shift_right(u32 low, u32 high, u32 amount, Modifiers modifiers) {
  const u32 count = limit_bit_count(amount, modifiers);
  return shift_left(high, 32 - count) | shift_right(low, count);
}

template <class T>
T make_low_mask(u32 count) {
  return bit_not(shift_left(~T{0}, count));
}

template <class T>
u32 count_ones(T a) {
  return static_cast<u32>(std::popcount(a));
}

template <class T>
u32 count_leading_zeros(T a) {
  return static_cast<u32>(std::countl_zero(a));
}

template <class T>
T reverse_bits(T a) {
  T mask = ~T{0};
  for (u32 width = kBitWidth<T> / 2; width > 0; width /= 2) {
    mask ^= mask << width;
    a = (a >> width & mask) | (a << width & ~mask);
  }
  return a;
}

template <class T>
u32 find_top_non_sign_bit(T a, Modifiers modifiers) {
  const RowElement<T> bits = to_element(a < T{0} ? bit_not(a) : a);
  if (bits == 0) return ~0U;
  const u32 zeros = count_leading_zeros(bits);
  return modifiers.has(kShiftAmount) ? zeros : kBitWidth<T> - 1 - zeros;
}

u32 find_nth_set_bit(u32 mask, u32 base, i32 offset) {
  if (offset == 0) return (shift_right(mask, base) & 1) != 0 ? base : ~0U;
  // Negating this offset overflows, and the GPU returns 0.
  if (offset == std::numeric_limits<i32>::min()) return 0;
  const i32 step = offset > 0 ? 1 : -1;
  for (u32 position = base; position < 32; position += static_cast<u32>(step)) {
    if ((mask >> position & 1) == 0) continue;
    offset -= step;
    if (offset == 0) return position;
  }
  return ~0U;
}

/// Limits the start or length of a bit field. The 32-bit instructions use only the low byte of
/// `operand`; the 64-bit ones clamp it.
template <class T>
u32 limit_field_operand(u32 operand) {
  return sizeof(T) == 4 ? operand % 256 : std::min(operand, 255U);
}

template <class T>
T extract_field(T a, u32 start, u32 length) {
  start = limit_field_operand<T>(start);
  length = limit_field_operand<T>(length);
  const auto mask = static_cast<T>(make_low_mask<RowElement<T>>(length));
  const T field = shift_right(a, start) & mask;
  const bool is_negative =
      std::is_signed_v<T> && length != 0 && (shift_right(a, start + length - 1) & 1) != 0;
  return is_negative ? field | ~mask : field;
}

template <class T>
T insert_field(T field, T base, u32 start, u32 length) {
  start = limit_field_operand<T>(start);
  const T mask = shift_left(make_low_mask<T>(limit_field_operand<T>(length)), start);
  return (base & ~mask) | (shift_left(field, start) & mask);
}

template <class T>
T extend_field(T a, u32 length, Modifiers modifiers) {
  return extract_field(a, 0, limit_bit_count(length, modifiers));
}

u32 make_mask(u32 start, u32 length, Modifiers modifiers) {
  return shift_left(make_low_mask<u32>(limit_bit_count(length, modifiers)),
                    limit_bit_count(start, modifiers));
}

/// Each nibble of `selector` selects one of the eight bytes of `a` and `b`. If the nibble's top bit
/// is set, that byte's sign bit is replicated.
u32 permute_bytes(u32 a, u32 b, u32 selector) {
  u32 result = 0;
  for (u32 i = 0; i < 4; ++i) {
    const u32 nibble = selector >> (4 * i);
    const u32 byte = (nibble & 4 ? b : a) >> (nibble % 4 * 8) & 0xFF;
    result |= (nibble & 8 ? (byte >> 7) * 0xFF : byte) << (8 * i);
  }
  return result;
}

/// A `prmt` mode is four 16-bit selectors, packed in `Selectors`; `selector_index` selects one.
template <u64 Selectors>
u32 permute_bytes_by_mode(u32 a, u32 b, u32 selector_index) {
  return permute_bytes(a, b, static_cast<u32>(Selectors >> (selector_index % 4 * 16)));
}

template <class T>
void add_logic_rules(OpcodeTableBuilder& table) {
  using S = std::make_signed_t<T>;
  constexpr std::string_view kType = kBitTypeName<T>;
  constexpr bool kIsCommon = sizeof(T) >= 4;
  table.add({"and", kType}, "T = T T", lift_vectorized<bit_and<T>>);
  table.add({"or", kType}, "T = T T", lift_vectorized<bit_or<T>>);
  table.add({"xor", kType}, "T = T T", lift_vectorized<bit_xor<T>>);
  table.add({"not", kType}, "T = T", lift_vectorized_if<kIsCommon, bit_not<T>>);
  table.add({"cnot", kType}, "T = T", lift_scalar<logical_not<T>>);
  table.add({"shl", kType}, "T = T u32", lift_vectorized<shift_left<T>>);
  table.add({"shr", kType}, "T = T u32", lift_vectorized<shift_right<T>>);
  table.add({"shr", kTypeName<T>}, "T = T u32", lift_vectorized<shift_right<T>>);
  table.add({"shr", kTypeName<S>}, "T = T u32", lift_vectorized_if<kIsCommon, shift_right<S>>);
}

template <class T>
void add_bit_field_rules(OpcodeTableBuilder& table) {
  using S = std::make_signed_t<T>;
  constexpr std::string_view kType = kBitTypeName<T>;
  constexpr bool kIsCommon = sizeof(T) == 4;
  table.add({"popc", kType}, "u32 = T", lift_vectorized_if<kIsCommon, count_ones<T>>);
  table.add({"clz", kType}, "u32 = T", lift_vectorized_if<kIsCommon, count_leading_zeros<T>>);
  table.add({"brev", kType}, "T = T", lift_scalar<reverse_bits<T>>);
  table.add({"bfind shiftamt?", kTypeName<T>}, "u32 = T", lift_scalar<find_top_non_sign_bit<T>>);
  table.add({"bfind shiftamt?", kTypeName<S>}, "u32 = T", lift_scalar<find_top_non_sign_bit<S>>);
  table.add({"bfe", kTypeName<T>}, "T = T u32 u32",
            lift_vectorized_if<kIsCommon, extract_field<T>>);
  table.add({"bfe", kTypeName<S>}, "T = T u32 u32", lift_scalar<extract_field<S>>);
  table.add({"bfi", kType}, "T = T T u32 u32", lift_vectorized_if<kIsCommon, insert_field<T>>);
}

}  // namespace

void add_bit_rules(OpcodeTableBuilder& table) {
  table.add({"and pred"}, "T = T T", lift_bitwise<bit_and<u32>>);
  table.add({"or pred"}, "T = T T", lift_bitwise<bit_or<u32>>);
  table.add({"xor pred"}, "T = T T", lift_bitwise<bit_xor<u32>>);
  table.add({"not pred"}, "T = T", lift_bitwise<bit_not<u32>>);
  add_logic_rules<u16>(table);
  add_logic_rules<u32>(table);
  add_logic_rules<u64>(table);
  table.add({"lop3 b32"}, "T = T T T u8", lift_vectorized<apply_truth_table>);
  table.add({"lop3 and|or b32"}, "T|pred = T T T u8 pred", lift_scalar<apply_truth_table_and_test>);
  table.add({"shf l clamp|wrap b32"}, "T = T T u32", lift_specialized<funnel_shift_left, 0>);
  table.add({"shf r clamp|wrap b32"}, "T = T T u32", lift_specialized<funnel_shift_right, 0>);

  add_bit_field_rules<u32>(table);
  add_bit_field_rules<u64>(table);
  table.add({"fns b32"}, "T = T u32 s32", lift_scalar<find_nth_set_bit>);
  table.add({"szext clamp|wrap u32"}, "T = T u32", lift_scalar<extend_field<u32>>);
  table.add({"szext clamp|wrap s32"}, "T = T u32", lift_scalar<extend_field<i32>>);
  table.add({"bmsk clamp|wrap b32"}, "T = u32 u32", lift_scalar<make_mask>);

  table.add({"prmt b32"}, "T = T T T", lift_vectorized<permute_bytes>);
  table.add({"prmt f4e b32"}, "T = T T T",
            lift_scalar<permute_bytes_by_mode<0x6543'5432'4321'3210>>);
  table.add({"prmt b4e b32"}, "T = T T T",
            lift_scalar<permute_bytes_by_mode<0x0123'7012'6701'5670>>);
  table.add({"prmt rc8 b32"}, "T = T T T",
            lift_scalar<permute_bytes_by_mode<0x3333'2222'1111'0000>>);
  table.add({"prmt ecl b32"}, "T = T T T",
            lift_scalar<permute_bytes_by_mode<0x3333'3222'3211'3210>>);
  table.add({"prmt ecr b32"}, "T = T T T",
            lift_scalar<permute_bytes_by_mode<0x3210'2210'1110'0000>>);
  table.add({"prmt rc16 b32"}, "T = T T T",
            lift_scalar<permute_bytes_by_mode<0x3232'1010'3232'1010>>);
}

}  // namespace lanewise::sim
