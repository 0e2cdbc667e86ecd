#pragma once

#include <string_view>

#include "support/integer_types.hpp"

namespace lanewise {

/// The nesting limit of JSON and CBOR input.
inline constexpr u32 kMaxJsonDepth = 200;

/// Whether `bytes` starts with a complete CBOR value that has definite lengths, no tags and bounded
/// nesting, as encode_cbor writes. Call this before the library's decoder, whose recursion is
/// unbounded.
bool is_shallow_cbor(std::string_view bytes);

}  // namespace lanewise
