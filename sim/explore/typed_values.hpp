#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ptx/module.hpp"
#include "sim/engine/typed_array.hpp"

namespace lanewise::sim {

// These interpret raw bytes with the element type of their source `declaration`, which may be null.

std::optional<ptx::Type> get_declared_type(const ptx::Declaration* declaration);
/// Uses s32 if no type is declared, and u8 if `bytes` is not a multiple of the element size.
TypedArray to_typed_array(const ptx::Declaration* declaration, std::vector<std::byte> bytes);
/// "7", or "{7, 9}" for several elements.
std::string format_value(const ptx::Declaration* declaration, std::span<const std::byte> bytes);

}  // namespace lanewise::sim
