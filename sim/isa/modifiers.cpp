#include "sim/isa/modifiers.hpp"

#include <algorithm>
#include <array>

namespace lanewise::sim {
namespace {

struct NamedModifier {
  std::string_view name;
  u32 bits;
};

// clang-format off
constexpr auto kNamedModifiers = std::to_array<NamedModifier>({
    {"rz", kRz}, {"rm", kRm}, {"rp", kRp}, {"rna", kRna},
    {"rni", kRni}, {"rzi", kRzi}, {"rmi", kRmi}, {"rpi", kRpi},
    {"ftz", kFtz}, {"sat", kSat}, {"satfinite", kSatFinite}, {"relu", kRelu},
    {"NaN", kPropagateNan}, {"xorsign", kXorSign}, {"clamp", kClamp}, {"shiftamt", kShiftAmount},
    {"eq", kEqual},            {"equ", kEqual | kUnordered},
    {"ne", kLess | kGreater},  {"neu", kLess | kGreater | kUnordered},
    {"lt", kLess},             {"ltu", kLess | kUnordered},             {"lo", kLess},
    {"le", kLess | kEqual},    {"leu", kLess | kEqual | kUnordered},    {"ls", kLess | kEqual},
    {"gt", kGreater},          {"gtu", kGreater | kUnordered},          {"hi", kGreater},
    {"ge", kGreater | kEqual}, {"geu", kGreater | kEqual | kUnordered}, {"hs", kGreater | kEqual},
    {"num", kLess | kEqual | kGreater}, {"nan", kUnordered},
    {"and", kAnd}, {"or", kOr}, {"xor", kXor},
    {"normal", kNormal}, {"subnormal", kSubnormal}, {"finite", kNormal | kSubnormal},
    {"infinite", kInfinite}, {"number", kNormal | kSubnormal | kInfinite},
    {"notanumber", kNotANumber},
});
// clang-format on

}  // namespace

u32 get_modifier_bits(std::string_view name) {
  const auto* found = std::ranges::find(kNamedModifiers, name, &NamedModifier::name);
  return found == kNamedModifiers.end() ? 0 : found->bits;
}

}  // namespace lanewise::sim
