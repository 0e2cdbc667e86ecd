#include "sim/explore/typed_values.hpp"

#include <utility>

#include <fmt/format.h>

namespace lanewise::sim {

std::optional<ptx::Type> get_declared_type(const ptx::Declaration* declaration) {
  return declaration != nullptr && declaration->scalar_type
             ? to_element_type(*declaration->scalar_type)
             : std::nullopt;
}

TypedArray to_typed_array(const ptx::Declaration* declaration, std::vector<std::byte> bytes) {
  ptx::Type type = get_declared_type(declaration).value_or(ptx::Type::S32);
  if (bytes.size() % ptx::get_type_size(type) != 0) type = ptx::Type::U8;
  return {type, std::move(bytes)};
}

std::string format_value(const ptx::Declaration* declaration, std::span<const std::byte> bytes) {
  const TypedArray values = to_typed_array(declaration, {bytes.begin(), bytes.end()});
  std::string text = values.format_element(0);
  for (u64 index = 1; index < values.get_element_count(); ++index)
    text += ", " + values.format_element(index);
  return values.get_element_count() == 1 ? text : fmt::format("{{{}}}", text);
}

}  // namespace lanewise::sim
