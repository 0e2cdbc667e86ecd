#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "ptx/cuda/cuda_source.hpp"

/// Stored compiler output: the user's cache, and the precompiled PTX of an installation. A missing
/// or corrupt entry is a cache miss.
namespace lanewise::ptx {

enum class CacheKind : u8 { Ptx, PtxasLog };

/// `key` is a hash of everything that the output depends on.
std::optional<std::string> find_cached_output(CacheKind kind, const std::string& key);
/// Ignores a write error, which only costs a later recompilation.
void store_cached_output(CacheKind kind, const std::string& key, const std::string& output);

/// Precompiled PTX is keyed by the text and options alone, so it is valid for any path and toolkit.
std::optional<std::string> find_precompiled_ptx(const CudaSource& source);
/// Throws InputError.
void store_precompiled_ptx(const CudaSource& source, std::string ptx,
                           const std::filesystem::path& output_directory);

}  // namespace lanewise::ptx
