// Correctly rounded single- and double-precision arithmetic.

#include "sim/isa/float_ops.hpp"

#include "sim/isa/handler_lifting.hpp"

namespace lanewise::sim {
namespace {

template <class T>
T subtract(T a, T b, Modifiers modifiers) {
  return finalize_result(flush_subnormal(a, modifiers) - flush_subnormal(b, modifiers), modifiers,
                         b, a);
}

template <class T>
T multiply(T a, T b, Modifiers modifiers) {
  const T x = flush_subnormal(a, modifiers);
  const T y = flush_subnormal(b, modifiers);
  return finalize_result(flush_result(x * y, 2 * x * y, modifiers), modifiers, b, a);
}

template <class T>
T divide(T a, T b, Modifiers modifiers) {
  const T x = flush_subnormal(a, modifiers);
  const T y = flush_subnormal(b, modifiers);
  return finalize_result(flush_result(x / y, 2 * x / y, modifiers), modifiers, a, b);
}

template <class T>
T compute_rcp(T a, Modifiers modifiers) {
  return divide(T{1}, a, modifiers);
}

template <class T>
T compute_sqrt(T a, Modifiers modifiers) {
  return finalize_result(std::sqrt(flush_subnormal(a, modifiers)), modifiers, a);
}

template <class T>
T negate(T a, Modifiers modifiers) {
  return finalize_result(-a, modifiers, a);
}

template <class T>
T compute_abs(T a, Modifiers modifiers) {
  return finalize_result(std::abs(a), modifiers, a);
}

template <class T>
T copy_sign(T sign, T magnitude) {
  return std::copysign(magnitude, sign);
}

/// Zero counts as normal.
template <class T>
bool has_float_class(T a, Modifiers modifiers) {
  switch (std::fpclassify(a)) {
    case FP_NAN: return modifiers.has(kNotANumber);
    case FP_INFINITE: return modifiers.has(kInfinite);
    case FP_SUBNORMAL: return modifiers.has(kSubnormal);
    default: return modifiers.has(kNormal);
  }
}

/// `CommonModifiers` lists the modifier sets that compilers emit for ordinary code.
template <class T, u32... CommonModifiers>
void add_arithmetic_rules(OpcodeTableBuilder& table) {
  constexpr bool kIsSingle = sizeof(T) == 4;
  constexpr std::string_view kType = kIsSingle ? "ftz? f32" : "f64";
  constexpr std::string_view kTypeWithSat = kIsSingle ? "ftz? sat? f32" : "f64";
  table.add({"add rn|rz|rm|rp?", kTypeWithSat}, "T = T T",
            lift_specialized<add_floats<T>, CommonModifiers...>);
  table.add({"sub rn|rz|rm|rp?", kTypeWithSat}, "T = T T",
            lift_specialized<subtract<T>, CommonModifiers...>);
  table.add({"mul rn|rz|rm|rp?", kTypeWithSat}, "T = T T",
            lift_specialized<multiply<T>, CommonModifiers...>);
  for (const std::string_view opcode : {"fma", "mad"}) {
    // expf uses fma.rm in one of its steps.
    table.add({opcode, kFloatRoundings, kTypeWithSat}, "T = T T T",
              lift_specialized < multiply_add_floats<T>, CommonModifiers..., kIsSingle ? kRm : 0 >);
  }
  table.add({"div", kFloatRoundings, kType}, "T = T T", lift_specialized<divide<T>, 0>);
  table.add({"rcp", kFloatRoundings, kType}, "T = T", lift_specialized<compute_rcp<T>, 0>);
  table.add({"sqrt", kFloatRoundings, kType}, "T = T", lift_specialized<compute_sqrt<T>, 0>);
  table.add({"neg", kType}, "T = T", lift_specialized<negate<T>, CommonModifiers...>);
  table.add({"abs", kType}, "T = T", lift_specialized<compute_abs<T>, CommonModifiers...>);
  table.add({"min", kIsSingle ? "NaN?" : "", kType}, "T = T T",
            lift_specialized<compute_float_min_max<T, false>, CommonModifiers...>);
  table.add({"max", kIsSingle ? "NaN?" : "", kType}, "T = T T",
            lift_specialized<compute_float_min_max<T, true>, CommonModifiers...>);
  table.add({"copysign", kTypeName<T>}, "T = T T", lift_scalar<copy_sign<T>>);
  table.add({"testp finite|infinite|number|notanumber|normal|subnormal", kTypeName<T>}, "pred = T",
            lift_scalar<has_float_class<T>>);
}

}  // namespace

void add_float_rules(OpcodeTableBuilder& table) {
  add_arithmetic_rules<float, 0, kFtz>(table);
  add_arithmetic_rules<double, 0>(table);
  // ptxas accepts .ftz here, but it has no effect.
  table.add({"rcp", kFloatRoundings, "ftz f64"}, "T = T", lift_scalar<compute_rcp<double>>);
  table.add({"min NaN? xorsign abs ftz? f32"}, "T = T T",
            lift_scalar<compute_float_min_max<float, false>>);
  table.add({"max NaN? xorsign abs ftz? f32"}, "T = T T",
            lift_scalar<compute_float_min_max<float, true>>);
}

}  // namespace lanewise::sim
