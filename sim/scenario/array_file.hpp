#pragma once

#include <filesystem>
#include <optional>

#include "sim/engine/typed_array.hpp"

namespace lanewise::sim {

/// Reads a NumPy array, a text table of numbers, or raw bytes, as elements of `type`. Only a NumPy
/// file has a type of its own, so any other gives nullopt if `type` is nullopt. Throws InputError,
/// also for a recognized format that is none of these.
std::optional<TypedArray> read_array(const std::filesystem::path& file,
                                     std::optional<ptx::Type> type, std::size_t max_bytes);

/// Writes a one-dimensional NumPy array, one number per line, or raw bytes, according to the
/// extension of `file`. Throws InputError.
void save_array(const std::filesystem::path& file, const TypedArray& values);

}  // namespace lanewise::sim
