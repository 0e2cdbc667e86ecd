// The read-modify-write operations of `atom` and `red`. Each returns the new value of the memory
// location.

#include "sim/isa/handler_lifting.hpp"
#include "sim/isa/small_floats.hpp"

namespace lanewise::sim {
namespace {

using ptx::Space;
using ptx::Type;

u64 bit_and(u64 old, u64 b, u64, Space) { return old & b; }
u64 bit_or(u64 old, u64 b, u64, Space) { return old | b; }
u64 bit_xor(u64 old, u64 b, u64, Space) { return old ^ b; }
u64 exchange(u64, u64 b, u64, Space) { return b; }

template <class T>
u64 compare_and_swap(u64 old, u64 b, u64 c, Space) {
  return static_cast<T>(static_cast<T>(old) == static_cast<T>(b) ? c : old);
}

template <class T>
u64 add(u64 old, u64 b, u64, Space) {
  return static_cast<T>(old + b);
}

u64 increment(u64 old, u64 limit, u64, Space) {
  return static_cast<u32>(old) >= static_cast<u32>(limit) ? 0 : static_cast<u32>(old + 1);
}

u64 decrement(u64 old, u64 limit, u64, Space) {
  const auto value = static_cast<u32>(old);
  return value == 0 || value > static_cast<u32>(limit) ? static_cast<u32>(limit) : value - 1;
}

template <class T>
u64 compute_min(u64 old, u64 b, u64, Space) {
  return to_element(std::min(static_cast<T>(old), static_cast<T>(b)));
}

template <class T>
u64 compute_max(u64 old, u64 b, u64, Space) {
  return to_element(std::max(static_cast<T>(old), static_cast<T>(b)));
}

/// Global memory flushes subnormal floats; shared memory does not.
u64 add_float(u64 old, u64 b, u64, Space space) {
  const Modifiers modifiers{space == Space::Shared ? 0 : kFtz};
  return to_element(add_floats(from_element<float>(old), from_element<float>(b), modifiers));
}

/// In global memory, a NaN operand is propagated unchanged.
u64 add_double(u64 old, u64 b, u64, Space space) {
  const auto old_value = from_element<double>(old);
  const auto addend = from_element<double>(b);
  if (space != Space::Shared && std::isunordered(old_value, addend))
    return std::isnan(addend) ? b : old;
  return to_element(add_floats(addend, old_value, {}));
}

template <auto Function>
u64 apply_to_half(u64 old, u64 b, u64, Space) {
  return Function(static_cast<u16>(old), static_cast<u16>(b), {});
}

template <auto Function>
u64 apply_to_packed_halves(u64 old, u64 b, u64, Space) {
  return apply_to_both_halves<Function>({}, old, b);
}

struct AtomicRule {
  std::string_view operation;
  Type type;
  AtomicUpdate update;
};

constexpr auto kAtomicRules = std::to_array<AtomicRule>({
    {"and", Type::B32, bit_and},
    {"and", Type::B64, bit_and},
    {"or", Type::B32, bit_or},
    {"or", Type::B64, bit_or},
    {"xor", Type::B32, bit_xor},
    {"xor", Type::B64, bit_xor},
    {"exch", Type::B32, exchange},
    {"exch", Type::B64, exchange},
    {"cas", Type::B16, compare_and_swap<u16>},
    {"cas", Type::B32, compare_and_swap<u32>},
    {"cas", Type::B64, compare_and_swap<u64>},
    {"inc", Type::U32, increment},
    {"dec", Type::U32, decrement},
    {"add", Type::U32, add<u32>},
    {"add", Type::S32, add<u32>},
    {"add", Type::U64, add<u64>},
    {"add", Type::F32, add_float},
    {"add", Type::F64, add_double},
    {"add", Type::F16, apply_to_half<add_halves<F16>>},
    {"add", Type::F16x2, apply_to_packed_halves<add_halves<F16>>},
    {"add", Type::Bf16, apply_to_half<add_halves<Bf16>>},
    {"add", Type::Bf16x2, apply_to_packed_halves<add_halves<Bf16>>},
    {"min", Type::U32, compute_min<u32>},
    {"min", Type::S32, compute_min<i32>},
    {"min", Type::U64, compute_min<u64>},
    {"min", Type::S64, compute_min<i64>},
    {"min", Type::F16, apply_to_half<compute_half_min_max<F16, false>>},
    {"min", Type::F16x2, apply_to_packed_halves<compute_half_min_max<F16, false>>},
    {"min", Type::Bf16, apply_to_half<compute_half_min_max<Bf16, false>>},
    {"min", Type::Bf16x2, apply_to_packed_halves<compute_half_min_max<Bf16, false>>},
    {"max", Type::U32, compute_max<u32>},
    {"max", Type::S32, compute_max<i32>},
    {"max", Type::U64, compute_max<u64>},
    {"max", Type::S64, compute_max<i64>},
    {"max", Type::F16, apply_to_half<compute_half_min_max<F16, true>>},
    {"max", Type::F16x2, apply_to_packed_halves<compute_half_min_max<F16, true>>},
    {"max", Type::Bf16, apply_to_half<compute_half_min_max<Bf16, true>>},
    {"max", Type::Bf16x2, apply_to_packed_halves<compute_half_min_max<Bf16, true>>},
});

}  // namespace

AtomicUpdate select_atomic_update(ptx::Mnemonic& mnemonic, Type type) {
  const bool is_half = type >= Type::F16 && type <= Type::Bf16x2;
  if (is_half && !mnemonic.consume_modifier("noftz")) return nullptr;
  for (const AtomicRule& rule : kAtomicRules) {
    if (rule.type == type && mnemonic.consume_modifier(rule.operation)) return rule.update;
  }
  return nullptr;
}

}  // namespace lanewise::sim
