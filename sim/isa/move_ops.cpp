// Copies and selections: mov, selp and slct.

#include "sim/isa/float_ops.hpp"
#include "sim/isa/handler_lifting.hpp"

namespace lanewise::sim {
namespace {

template <class T>
T copy(T a) {
  return a;
}

template <class T, class... Others>
std::array<T, 1 + sizeof...(Others)> copy_vector(T first, Others... others) {
  return {first, others...};
}

template <class Packed, class... Parts>
Packed pack(Parts... parts) {
  Packed packed = 0;
  u32 shift = 0;
  ((packed |= static_cast<Packed>(Packed{parts} << shift), shift += kBitWidth<Parts>), ...);
  return packed;
}

template <class Part, class Packed>
std::array<Part, sizeof(Packed) / sizeof(Part)> unpack(Packed packed) {
  std::array<Part, sizeof(Packed) / sizeof(Part)> parts{};
  for (u32 i = 0; i < parts.size(); ++i)
    parts[i] = static_cast<Part>(packed >> (i * kBitWidth<Part>));
  return parts;
}

std::array<u64, 2> pack_128(u32 a, u32 b, u32 c, u32 d) {
  return {pack<u64>(a, b), pack<u64>(c, d)};
}

std::array<u32, 4> unpack_128(u64 low, u64 high) {
  return std::bit_cast<std::array<u32, 4>>(std::array{low, high});
}

template <class T>
T select(T a, T b, bool condition) {
  return condition ? a : b;
}

template <class T>
T select_by_integer(T a, T b, i32 c) {
  return c >= 0 ? a : b;
}

template <class T>
T select_by_float(T a, T b, float c, Modifiers modifiers) {
  return flush_subnormal(c, modifiers) >= 0 ? a : b;
}

template <class T>
void add_copy_and_select_rules(OpcodeTableBuilder& table, std::string_view types) {
  constexpr bool kIsCommon = std::is_unsigned_v<T>;
  table.add({"mov", types}, "T = T", lift_vectorized_if<kIsCommon, copy<T>>);
  table.add({"mov v2", types}, "T*2 = T*2", lift_scalar<copy_vector<T, T>>);
  if constexpr (sizeof(T) < 8) {
    table.add({"mov v4", types}, "T*4 = T*4", lift_scalar<copy_vector<T, T, T, T>>);
  }
  table.add({"selp", types}, "T = T T pred", lift_vectorized_if<kIsCommon, select<T>>);
  table.add({"slct", types, "s32"}, "T = T T U", lift_scalar<select_by_integer<T>>);
  table.add({"slct ftz?", types, "f32"}, "T = T T U", lift_scalar<select_by_float<T>>);
}

}  // namespace

void add_move_rules(OpcodeTableBuilder& table) {
  table.add({"mov pred"}, "T = T", lift_bitwise<copy<u32>>);
  add_copy_and_select_rules<u16>(table, "b16|u16");
  add_copy_and_select_rules<i16>(table, "s16");
  add_copy_and_select_rules<u32>(table, "b32|u32|s32|f32");
  add_copy_and_select_rules<u64>(table, "b64|u64|s64|f64");

  table.add({"mov b16"}, "T = b8*2", lift_scalar<pack<u16, u8, u8>>);
  table.add({"mov b32"}, "T = b8*4", lift_scalar<pack<u32, u8, u8, u8, u8>>);
  table.add({"mov b32"}, "T = b16*2", lift_vectorized<pack<u32, u16, u16>>);
  table.add({"mov b64"}, "T = b16*4", lift_scalar<pack<u64, u16, u16, u16, u16>>);
  table.add({"mov b64"}, "T = b32*2", lift_vectorized<pack<u64, u32, u32>>);
  table.add({"mov b16"}, "b8*2 = T", lift_scalar<unpack<u8, u16>>);
  table.add({"mov b32"}, "b8*4 = T", lift_scalar<unpack<u8, u32>>);
  table.add({"mov b32"}, "b16*2 = T", lift_vectorized<unpack<u16, u32>>);
  table.add({"mov b64"}, "b16*4 = T", lift_scalar<unpack<u16, u64>>);
  table.add({"mov b64"}, "b32*2 = T", lift_vectorized<unpack<u32, u64>>);

  // A .b128 register is passed as its two 64-bit halves.
  table.add({"mov b128"}, "b64*2 = b64*2", lift_scalar<copy_vector<u64, u64>>);
  table.add({"mov b128"}, "b64*2 = b32*4", lift_scalar<pack_128>);
  table.add({"mov b128"}, "b32*4 = b64*2", lift_scalar<unpack_128>);
}

}  // namespace lanewise::sim
