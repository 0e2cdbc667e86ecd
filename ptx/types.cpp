#include "ptx/types.hpp"

#include <algorithm>
#include <array>

namespace lanewise::ptx {
namespace {

struct TypeInfo {
  std::string_view name;
  u32 size;
};

// In the order of Type.
constexpr auto kTypes = std::to_array<TypeInfo>({
    {"pred", 0}, {"b8", 1},     {"b16", 2},    {"b32", 4},   {"b64", 8},   {"b128", 16},
    {"u8", 1},   {"u16", 2},    {"u32", 4},    {"u64", 8},   {"s8", 1},    {"s16", 2},
    {"s32", 4},  {"s64", 8},    {"f16", 2},    {"f16x2", 4}, {"bf16", 2},  {"bf16x2", 4},
    {"tf32", 4}, {"f32", 4},    {"f64", 8},    {"u16x2", 4}, {"s16x2", 4}, {"e4m3", 1},
    {"e5m2", 1}, {"e4m3x2", 2}, {"e5m2x2", 2}, {"b1", 0},    {"u4", 0},    {"s4", 0},
});

// In the order of Space.
constexpr auto kSpaceNames =
    std::to_array<std::string_view>({"generic", "global", "shared", "local", "const", "param"});

}  // namespace

std::string_view get_name(Type type) { return kTypes[static_cast<std::size_t>(type)].name; }
std::string_view get_name(Space space) { return kSpaceNames[static_cast<std::size_t>(space)]; }

std::optional<Type> parse_type(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &TypeInfo::name);
  if (found == kTypes.end()) return std::nullopt;
  return static_cast<Type>(found - kTypes.begin());
}

std::optional<Space> parse_space(std::string_view name) {
  const auto* found = std::ranges::find(kSpaceNames, name);
  if (found == kSpaceNames.end()) return std::nullopt;
  return static_cast<Space>(found - kSpaceNames.begin());
}

u32 get_type_size(Type type) { return kTypes[static_cast<std::size_t>(type)].size; }
bool is_signed(Type type) { return get_name(type).starts_with('s'); }

bool is_float(Type type) {
  return (type >= Type::F16 && type <= Type::F64) || (type >= Type::E4m3 && type <= Type::E5m2x2);
}

}  // namespace lanewise::ptx
