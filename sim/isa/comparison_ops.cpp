// Comparison instructions: setp and set.

#include "sim/isa/handler_lifting.hpp"
#include "sim/isa/small_floats.hpp"

namespace lanewise::sim {
namespace {

constexpr std::string_view kSignedRelations = "eq|ne|lt|le|gt|ge";
constexpr std::string_view kUnsignedRelations = "eq|ne|lt|le|gt|ge|lo|ls|hi|hs";
constexpr std::string_view kFloatRelations = "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan";
constexpr std::string_view kBoolOps = "and|or|xor";

template <class T>
bool compare(T a, T b, Modifiers modifiers) {
  if constexpr (std::is_floating_point_v<T>) {
    a = flush_subnormal(a, modifiers);
    b = flush_subnormal(b, modifiers);
  }
  // As wide as the operands, so that the vectorized selects need no change of element width.
  const RowElement<T> relation_bits = modifiers.bits;
  RowElement<T> matched_bits = a == b ? relation_bits & kEqual : relation_bits & kGreater;
  matched_bits = a < b ? relation_bits & kLess : matched_bits;
  if constexpr (std::is_floating_point_v<T>) {
    matched_bits = std::isunordered(a, b) ? relation_bits & kUnordered : matched_bits;
  }
  return static_cast<u32>(matched_bits) != 0;
}

template <class Format>
bool compare_halves(u16 a, u16 b, Modifiers modifiers) {
  return compare(Format::read_operand(a, modifiers), Format::read_operand(b, modifiers), modifiers);
}

bool apply_bool_op(bool condition, bool other, Modifiers modifiers) {
  return modifiers.has(kAnd)  ? condition && other
         : modifiers.has(kOr) ? condition || other
                              : condition != other;
}

/// Returns the result of the comparison and its complement.
template <class T, bool (*Compare)(T, T, Modifiers)>
[[gnu::noinline]] std::array<bool, 2> compare_with_complement(T a, T b, Modifiers modifiers) {
  const bool condition = Compare(a, b, modifiers);
  return {condition, !condition};
}

/// Returns the results of comparing the low halves and the high halves.
template <class Format>
[[gnu::noinline]] std::array<bool, 2> compare_packed_halves(u32 a, u32 b, Modifiers modifiers) {
  return {compare_halves<Format>(a, b, modifiers),
          compare_halves<Format>(a >> 16, b >> 16, modifiers)};
}

// The `Encode` functions, which convert the two conditions to an instruction's result.
bool to_predicate(std::array<bool, 2> conditions) { return conditions[0]; }
std::array<bool, 2> to_predicate_pair(std::array<bool, 2> conditions) { return conditions; }

template <auto TrueValue>
u32 to_set_value(std::array<bool, 2> conditions) {
  return conditions[0] ? to_element(TrueValue) : 0;
}

template <u32 TrueValue>
u32 to_packed_set_value(std::array<bool, 2> conditions) {
  return (conditions[0] ? TrueValue : 0) | (conditions[1] ? TrueValue << 16 : 0);
}

template <class T, auto Compare, auto Encode>
auto compare_and_encode(T a, T b, Modifiers modifiers) {
  return Encode(Compare(a, b, modifiers));
}

template <class T, auto Compare, auto Encode>
auto compare_combine_and_encode(T a, T b, bool other, Modifiers modifiers) {
  const std::array<bool, 2> conditions = Compare(a, b, modifiers);
  return Encode({apply_bool_op(conditions[0], other, modifiers),
                 apply_bool_op(conditions[1], other, modifiers)});
}

/// Adds the rules for one source type, whose operands are compared by `Compare`.
template <class T, auto Compare>
struct ComparisonRuleBuilder {
  OpcodeTableBuilder& table;
  std::string_view relations, ftz, type;

  void add_setp(HandlerSelector basic_selector) const {
    table.add({"setp", relations, ftz, type}, "pred = T T", basic_selector);
    table.add({"setp", relations, kBoolOps, ftz, type}, "pred = T T pred",
              lift_scalar<compare_combine_and_encode<T, Compare, to_predicate>>);
  }

  void add_setp_pair() const {
    table.add({"setp", relations, ftz, type}, "pred|pred = T T",
              lift_scalar<compare_and_encode<T, Compare, to_predicate_pair>>);
    table.add({"setp", relations, kBoolOps, ftz, type}, "pred|pred = T T pred",
              lift_scalar<compare_combine_and_encode<T, Compare, to_predicate_pair>>);
  }

  template <auto Encode>
  void add_set(std::string_view result_types, bool allows_ftz = true) const {
    const std::string_view options = allows_ftz ? ftz : "";
    table.add({"set", relations, options, result_types, type}, "T = U U",
              lift_scalar<compare_and_encode<T, Compare, Encode>>);
    table.add({"set", relations, kBoolOps, options, result_types, type}, "T = U U pred",
              lift_scalar<compare_combine_and_encode<T, Compare, Encode>>);
  }
};

template <class T>
void add_scalar_comparisons(OpcodeTableBuilder& table, std::string_view relations,
                            std::string_view type) {
  const std::string_view ftz = std::is_same_v<T, float> ? "ftz?" : "";
  const ComparisonRuleBuilder<T, compare_with_complement<T, compare<T>>> builder{table, relations,
                                                                                 ftz, type};
  if constexpr (std::is_integral_v<T> && sizeof(T) == 4) {
    builder.add_setp(lift_specialized<compare<T>, kLess, kEqual, kGreater, kLess | kEqual,
                                      kLess | kGreater, kEqual | kGreater>);
  } else {
    builder.add_setp(lift_vectorized<compare<T>>);
  }
  builder.add_setp_pair();
  builder.template add_set<to_set_value<~0U>>("u32|s32");
  builder.template add_set<to_set_value<std::bit_cast<u32>(1.0F)>>("f32");
  builder.template add_set<to_set_value<F16::kOne>>("f16");
  builder.template add_set<to_set_value<Bf16::kOne>>("bf16", false);
}

template <class U>
void add_integer_comparisons(OpcodeTableBuilder& table) {
  using S = std::make_signed_t<U>;
  add_scalar_comparisons<U>(table, "eq|ne", kBitTypeName<U>);
  add_scalar_comparisons<U>(table, kUnsignedRelations, kTypeName<U>);
  add_scalar_comparisons<S>(table, kSignedRelations, kTypeName<S>);
}

template <class Format>
void add_half_comparisons(OpcodeTableBuilder& table, std::string_view ftz) {
  const ComparisonRuleBuilder<u16, compare_with_complement<u16, compare_halves<Format>>>
      scalar_builder{table, kFloatRelations, ftz, Format::kName};
  scalar_builder.add_setp(lift_scalar<compare_halves<Format>>);
  scalar_builder.template add_set<to_set_value<0xFFFFU>>("u16");
  scalar_builder.template add_set<to_set_value<~0U>>("s16|u32|s32");
  scalar_builder.template add_set<to_set_value<Bf16::kOne>>("bf16", false);
  if constexpr (std::is_same_v<Format, F16>) {
    scalar_builder.template add_set<to_set_value<F16::kOne>>("f16");
  }

  const ComparisonRuleBuilder<u32, compare_packed_halves<Format>> packed_builder{
      table, kFloatRelations, ftz, Format::kPackedName};
  packed_builder.add_setp_pair();
  packed_builder.template add_set<to_packed_set_value<0xFFFF>>("u32|s32");
  packed_builder.template add_set<to_packed_set_value<Format::kOne>>(Format::kPackedName);
}

}  // namespace

void add_comparison_rules(OpcodeTableBuilder& table) {
  add_integer_comparisons<u16>(table);
  add_integer_comparisons<u32>(table);
  add_integer_comparisons<u64>(table);
  add_scalar_comparisons<float>(table, kFloatRelations, "f32");
  add_scalar_comparisons<double>(table, kFloatRelations, "f64");
  add_half_comparisons<F16>(table, "ftz?");
  add_half_comparisons<Bf16>(table, "");
}

}  // namespace lanewise::sim
