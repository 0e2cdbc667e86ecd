#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "support/integer_types.hpp"

namespace lanewise::ptx {

// clang-format off
enum class Type : u8 {
  Pred,
  B8, B16, B32, B64, B128,
  U8, U16, U32, U64,
  S8, S16, S32, S64,
  F16, F16x2, Bf16, Bf16x2, Tf32, F32, F64,
  U16x2, S16x2, E4m3, E5m2, E4m3x2, E5m2x2,
  B1, U4, S4,
};
// clang-format on

/// A PTX state space, or generic addressing.
enum class Space : u8 { Generic, Global, Shared, Local, Const, Param };

/// The PTX spelling without its dot: "u32", "shared".
std::string_view get_name(Type type);
std::string_view get_name(Space space);
std::optional<Type> parse_type(std::string_view name);
std::optional<Space> parse_space(std::string_view name);

/// The size of one value in bytes; 0 for predicates and sub-byte types.
u32 get_type_size(Type type);
bool is_signed(Type type);
bool is_float(Type type);

}  // namespace lanewise::ptx
