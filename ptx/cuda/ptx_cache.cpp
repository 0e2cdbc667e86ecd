#include "ptx/cuda/ptx_cache.hpp"

#include <fmt/ranges.h>

#include "support/content_hash.hpp"
#include "support/disk_cache.hpp"
#include "support/file_io.hpp"
#include "support/installation.hpp"

namespace lanewise::ptx {
namespace {

namespace fs = std::filesystem;

/// The first line of a cache entry is the hash of the remainder, so a corrupt entry is a cache
/// miss.
std::optional<std::string> read_cache_entry(const fs::path& entry) {
  try {
    const std::string content = read_bytes(entry);
    std::string ptx = content.substr(content.find('\n') + 1);
    if (content.starts_with("// " + hash_content(ptx))) return ptx;
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void write_cache_entry(const fs::path& entry, const std::string& ptx) {
  write_atomically(entry, fmt::format("// {}\n{}", hash_content(ptx), ptx));
}

fs::path get_cache_entry_path(CacheKind kind, const std::string& key) {
  return get_cache_directory() /
         (kind == CacheKind::Ptx ? "ptx/" + key + ".ptx" : "ptxas/" + key + ".log");
}

/// The placeholder for the source path in precompiled PTX. It is replaced with the actual path on
/// loading.
constexpr std::string_view kPrecompiledSourceName = "precompiled.cu";

std::string get_precompiled_file_name(const CudaSource& source) {
  return hash_content(
             fmt::format("{} {} {}", source.options.debug, source.options.defines, source.text)) +
         ".ptx";
}

/// Replaces the path in a `.file` directive.
std::string replace_source_path(std::string ptx, std::string_view old_path,
                                std::string_view new_path) {
  const std::string quoted_old_path = quote_string(old_path);
  if (const std::size_t position = ptx.find(quoted_old_path); position != std::string::npos)
    ptx.replace(position, quoted_old_path.size(), quote_string(new_path));
  return ptx;
}

}  // namespace

std::optional<std::string> find_cached_output(CacheKind kind, const std::string& key) {
  const fs::path entry = get_cache_entry_path(kind, key);
  std::optional<std::string> output = read_cache_entry(entry);
  if (output) disk_cache::mark_used(entry);
  return output;
}

void store_cached_output(CacheKind kind, const std::string& key, const std::string& output) {
  const fs::path entry = get_cache_entry_path(kind, key);
  try {
    write_cache_entry(entry, output);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
  }
  disk_cache::evict_to_limits(entry.parent_path());
}

std::optional<std::string> find_precompiled_ptx(const CudaSource& source) {
  std::optional<std::string> ptx = read_cache_entry(get_installed_path("share/lanewise/ptx") /
                                                    get_precompiled_file_name(source));
  if (!ptx) return std::nullopt;
  return replace_source_path(std::move(*ptx), kPrecompiledSourceName, source.path.string());
}

void store_precompiled_ptx(const CudaSource& source, std::string ptx,
                           const fs::path& output_directory) {
  write_cache_entry(
      output_directory / get_precompiled_file_name(source),
      replace_source_path(std::move(ptx), source.path.string(), kPrecompiledSourceName));
}

}  // namespace lanewise::ptx
