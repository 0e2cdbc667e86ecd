#pragma once

#include <string>
#include <string_view>

#include "sim/engine/typed_array.hpp"

namespace lanewise::sim {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Returns the elements of a NumPy .npy file of any shape, flattened in C order. Throws InputError.
TypedArray decode_npy(std::string_view bytes);

/// Returns the bytes that precede the elements in a one-dimensional .npy file. Throws InputError.
std::string format_npy_header(const TypedArray& values);

}  // namespace lanewise::sim
