#include "sim/engine/typed_array.hpp"

#include <cstring>

#include <fmt/format.h>

namespace lanewise::sim {

std::optional<ptx::Type> to_element_type(ptx::Type type) {
  switch (type) {
    case ptx::Type::B8: return ptx::Type::U8;
    case ptx::Type::B16: return ptx::Type::U16;
    case ptx::Type::B32: return ptx::Type::U32;
    case ptx::Type::B64: return ptx::Type::U64;
    case ptx::Type::F16x2: return ptx::Type::F16;
    case ptx::Type::Bf16x2: return ptx::Type::Bf16;
    case ptx::Type::F16:
    case ptx::Type::Bf16:
    case ptx::Type::F32:
    case ptx::Type::F64: return type;
    default:
      return type >= ptx::Type::U8 && type <= ptx::Type::S64 ? std::optional(type) : std::nullopt;
  }
}

Number TypedArray::get_number(u64 index) const {
  return visit_host_type(type, [&](auto value) {
    std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
    return static_cast<Number>(value);
  });
}

u64 TypedArray::get_bits(u64 index) const {
  const u32 size = ptx::get_type_size(type);
  u64 pattern = 0;
  std::memcpy(&pattern, &bytes[index * size], size);
  return pattern;
}

std::string TypedArray::format_element(u64 index) const {
  const Number number = get_number(index);
  if (type == ptx::Type::F64) return fmt::to_string(static_cast<double>(number));
  if (ptx::is_float(type)) return fmt::to_string(static_cast<float>(number));
  return number < 0 ? fmt::to_string(static_cast<i64>(number)) : fmt::to_string(get_bits(index));
}

}  // namespace lanewise::sim
