// Arithmetic on f16, bf16, f16x2 and bf16x2.

#include "sim/isa/handler_lifting.hpp"
#include "sim/isa/small_floats.hpp"

namespace lanewise::sim {
namespace {

template <class Format>
u16 subtract(u16 a, u16 b, Modifiers modifiers) {
  return add_halves<Format>(a, b ^ Format::kSignBit, modifiers);
}

template <class Format>
u16 multiply(u16 a, u16 b, Modifiers modifiers) {
  return Format::finalize_result(
      Format::read_operand(a, modifiers) * Format::read_operand(b, modifiers), modifiers);
}

/// Round-to-odd addition, using the TwoSum error term: an inexact sum gets an odd last bit, so
/// rounding it again has no double-rounding error.
template <class T>
T add_rounding_to_odd(T a, T b) {
  const T sum = a + b;
  const T b_virtual = sum - a;
  const T error = (a - (sum - b_virtual)) + (b - b_virtual);
  const RowElement<T> rounded_away = (to_element(error) ^ to_element(sum)) >> (kBitWidth<T> - 1);
  // The error of an infinite sum is NaN.
  return std::abs(error) > 0 ? from_element<T>((to_element(sum) - rounded_away) | 1) : sum;
}

template <class Format>
u16 multiply_add(u16 a, u16 b, u16 c, Modifiers modifiers) {
  // Holds every product exactly.
  using Exact = std::conditional_t<std::is_same_v<Format, F16>, float, double>;
  const Exact product =
      Exact{Format::read_operand(a, modifiers)} * Format::read_operand(b, modifiers);
  return Format::finalize_result(
      add_rounding_to_odd<Exact>(product, Format::read_operand(c, modifiers)), modifiers);
}

template <class Format>
u16 negate(u16 a, Modifiers modifiers) {
  return Format::finalize_result(-Format::read_operand(a, modifiers), modifiers);
}

template <class Format>
u16 compute_abs(u16 a, Modifiers modifiers) {
  return Format::finalize_result(std::abs(Format::read_operand(a, modifiers)), modifiers);
}

template <class Format, auto Function>
void add_unary_rules(OpcodeTableBuilder& table, std::string_view opcode, std::string_view options) {
  table.add({opcode, options, Format::kName}, "T = T", lift_scalar<Function>);
  table.add({opcode, options, Format::kPackedName}, "T = T", lift_scalar<apply_packed1<Function>>);
}

template <class Format, auto Function, u32... CommonModifiers>
void add_binary_rules(OpcodeTableBuilder& table, std::string_view opcode,
                      std::string_view options) {
  table.add({opcode, options, Format::kName}, "T = T T",
            lift_specialized<Function, CommonModifiers...>);
  table.add({opcode, options, Format::kPackedName}, "T = T T",
            lift_specialized<apply_packed2<Function>, CommonModifiers...>);
}

template <class Format>
void add_arithmetic_rules(OpcodeTableBuilder& table, std::string_view ftz,
                          std::string_view ftz_and_sat) {
  add_binary_rules<Format, add_halves<Format>, 0>(table, "add rn?", ftz_and_sat);
  add_binary_rules<Format, subtract<Format>, 0>(table, "sub rn?", ftz_and_sat);
  add_binary_rules<Format, multiply<Format>, 0>(table, "mul rn?", ftz_and_sat);
  for (const auto& [relu, options] : {std::pair{"", ftz_and_sat}, {"relu", ftz}}) {
    table.add({"fma rn", options, relu, Format::kName}, "T = T T T",
              lift_specialized<multiply_add<Format>, 0>);
    table.add({"fma rn", options, relu, Format::kPackedName}, "T = T T T",
              lift_specialized<apply_packed3<multiply_add<Format>>, 0>);
  }
  add_unary_rules<Format, negate<Format>>(table, "neg", ftz);
  add_unary_rules<Format, compute_abs<Format>>(table, "abs", ftz);
  add_binary_rules<Format, compute_half_min_max<Format, false>>(table, "min NaN?", ftz);
  add_binary_rules<Format, compute_half_min_max<Format, false>>(table, "min NaN? xorsign abs", ftz);
  add_binary_rules<Format, compute_half_min_max<Format, true>>(table, "max NaN?", ftz);
  add_binary_rules<Format, compute_half_min_max<Format, true>>(table, "max NaN? xorsign abs", ftz);
}

}  // namespace

void add_half_rules(OpcodeTableBuilder& table) {
  add_arithmetic_rules<F16>(table, "ftz?", "ftz? sat?");
  add_arithmetic_rules<Bf16>(table, "", "");
}

}  // namespace lanewise::sim
