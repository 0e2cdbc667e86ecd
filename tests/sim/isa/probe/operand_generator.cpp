#include "tests/sim/isa/probe/operand_generator.hpp"

#include <algorithm>
#include <map>
#include <random>

namespace lanewise::sim::probe {
namespace {

using ptx::Type;
using Random = std::mt19937_64;

constexpr u64 kSeed = 2000;

constexpr u64 make_low_mask(u64 count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

/// The bit layout of one number. An integer has no exponent bits.
struct NumberFormat {
  u32 bit_width = 0;
  u32 exponent_bits = 0;
  u32 values_per_register = 1;

  u32 get_fraction_bits() const { return bit_width - 1 - exponent_bits; }
  u64 get_sign_bit() const { return u64{1} << (bit_width - 1); }
  u64 encode_power_of_two(i64 exponent) const {
    const auto max_exponent = static_cast<i64>(make_low_mask(exponent_bits));
    return static_cast<u64>(std::clamp<i64>(exponent + max_exponent / 2, 0, max_exponent))
           << get_fraction_bits();
  }
};

NumberFormat get_number_format(Type type) {
  switch (type) {
    case Type::Pred: return {1};
    case Type::F16: return {16, 5};
    case Type::F16x2: return {16, 5, 2};
    case Type::Bf16: return {16, 8};
    case Type::Bf16x2: return {16, 8, 2};
    case Type::Tf32:
    case Type::F32: return {32, 8};
    case Type::F64: return {64, 11};
    case Type::E4m3x2: return {8, 4, 2};
    case Type::E5m2x2: return {8, 5, 2};
    case Type::U16x2:
    case Type::S16x2: return {16, 0, 2};
    default: return {get_register_size(type) * 8};
  }
}

std::vector<u64> make_integer_edge_values(NumberFormat format) {
  std::vector<u64> edges{0, 1, 2, 3, 7, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 257};
  for (const u64 negated : {1, 2, 7, 128, 129, 32768, 32769}) edges.push_back(0 - negated);
  for (const u32 bit : {7, 8, 15, 16, 23, 24, 31, 32, 63}) {
    edges.push_back(u64{1} << bit);
    edges.push_back((u64{1} << bit) - 1);
  }
  // Just above a rounding tie of bf16, f32 and f64, where double rounding gives a wrong result.
  const u64 top_bit = format.get_sign_bit() / 2;
  for (const u32 digits : {8, 24, 53}) edges.push_back(top_bit + (top_bit >> digits) + 1);
  edges.push_back(format.get_sign_bit() + 1);
  return edges;
}

std::vector<u64> make_float_edge_values(NumberFormat format) {
  const u64 min_normal = u64{1} << format.get_fraction_bits();
  const u64 infinity = format.get_sign_bit() - min_normal;
  const u64 one = format.encode_power_of_two(0);
  std::vector<u64> edges;
  // Zero, the ends of the subnormal and normal ranges, both kinds of NaN, 0.5, 1.5 and 2.5.
  for (const u64 magnitude :
       {u64{0}, u64{1}, min_normal - 1, min_normal, infinity - 1, infinity, infinity + 1,
        infinity + min_normal / 2 + min_normal / 8, one, one - 1, one - min_normal,
        one + min_normal / 2, one + min_normal + min_normal / 4, format.encode_power_of_two(31),
        format.encode_power_of_two(63)}) {
    edges.push_back(magnitude);
    edges.push_back(magnitude | format.get_sign_bit());
  }
  for (const i64 exponent : {-149, -126, -25, -24, -14, 7, 8, 15, 16, 32, 64, 127}) {
    edges.push_back(format.encode_power_of_two(exponent));
  }
  for (const i64 exponent : {-126, -14, 16, 31})
    edges.push_back(format.encode_power_of_two(exponent) - 1);
  edges.push_back(one + 1);
  edges.push_back(2 * min_normal - 1);
  // Products and conversions that round up to the smallest normal float: the boundary case of .ftz.
  edges.push_back(one - 2);
  edges.push_back(min_normal + 1);
  for (const u32 shift : {24, 25})
    edges.push_back(format.encode_power_of_two(-126) - (min_normal >> shift));
  return edges;
}

u64 generate_random_integer(NumberFormat format, Random& random) {
  const u64 bits = random();
  const u64 truncated = bits & make_low_mask(random() % format.bit_width + 1);
  switch (random() % 5) {
    case 0: return bits % 70;
    case 1: return truncated;
    case 2: return 0 - truncated;
    default: return bits;
  }
}

/// `range` selects how widely the exponent varies.
u64 generate_random_float(NumberFormat format, u64 range, Random& random) {
  const u64 bits = random();
  u64 fraction = bits & make_low_mask(format.get_fraction_bits());
  // Short fractions make ties and exact results likely.
  if (random() % 2 == 0) fraction &= ~make_low_mask(random() % format.get_fraction_bits());
  const u64 sign_and_fraction = (bits & format.get_sign_bit()) | fraction;
  switch (range % 8) {
    case 0: return bits;
    case 1: return sign_and_fraction | (random() % 3) << format.get_fraction_bits();
    case 2:
      return sign_and_fraction | format.encode_power_of_two(static_cast<i64>(random() % 300) - 150);
    case 3:
    case 4:
      return sign_and_fraction | format.encode_power_of_two(static_cast<i64>(random() % 64) - 28);
    default:
      return sign_and_fraction | format.encode_power_of_two(static_cast<i64>(random() % 8) - 4);
  }
}

void append_column(ValueColumns& columns, const InstructionTestCase& test_case, u32 source_index,
                   Random& random) {
  const NumberFormat format = get_number_format(test_case.source_types[source_index]);
  const bool is_integer = format.exponent_bits == 0;
  const std::vector<u64> edges =
      is_integer ? make_integer_edge_values(format) : make_float_edge_values(format);
  // A matrix product combines so many operands that edge values would make most results NaN, and a
  // wide exponent range would let one term dominate the sum.
  const bool is_matrix = test_case.rule != nullptr && test_case.rule->is_warp_wide;
  const u32 edge_input_count = is_matrix || test_case.source_types.size() == 1
                                   ? kMaxEdgeValues
                                   : kMaxEdgeValues * kMaxEdgeValues;
  const auto generate_value = [&](u32 index, u32 element) {
    if (index < edge_input_count) {
      const u64 edge = source_index == 0   ? index % kMaxEdgeValues
                       : source_index == 1 ? index / kMaxEdgeValues
                                           : random();
      return edges[(edge + element * (7 + source_index)) % edges.size()];
    }
    if (is_integer) return generate_random_integer(format, random);
    const u32 warp = index / kWarpSize;
    const u64 value =
        generate_random_float(format, is_matrix && warp < 96 ? warp : random(), random);
    const bool is_zero = is_matrix && warp % 3 == 0 && random() % 4 != 0;
    return is_zero ? value & format.get_sign_bit() : value;
  };
  for (u32 index = 0; index < kInputCount; ++index) {
    u64 value = 0;
    for (u32 element = 0; element < format.values_per_register; ++element) {
      value |= (generate_value(index, element) & make_low_mask(format.bit_width))
               << (element * format.bit_width);
    }
    columns.push_back(value);
  }
}

ValueColumns generate_operands(const InstructionTestCase& test_case) {
  ValueColumns columns;
  Random random(kSeed + test_case.source_types.size());
  for (u32 source_index = 0; source_index < test_case.source_types.size(); ++source_index) {
    append_column(columns, test_case, source_index, random);
  }
  if (test_case.mnemonic.starts_with("lop3"))
    std::fill_n(&columns[3 * kInputCount], kInputCount, kTruthTable);
  // PTX leaves a starting bit beyond 31 undefined.
  if (test_case.mnemonic.starts_with("fns")) {
    for (u32 index = kInputCount; index < 2 * kInputCount; ++index) columns[index] %= 32;
  }
  return columns;
}

}  // namespace

const ValueColumns& get_test_operands(const InstructionTestCase& test_case) {
  static std::map<std::pair<std::string, std::vector<Type>>, ValueColumns> cache;
  ValueColumns& columns =
      cache[{std::string(ptx::Mnemonic(test_case.mnemonic).get_opcode()), test_case.source_types}];
  if (columns.empty()) columns = generate_operands(test_case);
  return columns;
}

}  // namespace lanewise::sim::probe
