#pragma once

#include <filesystem>

#include "support/integer_types.hpp"

namespace lanewise {

/// $XDG_CACHE_HOME/lanewise, or ~/.cache/lanewise. It may not exist yet.
std::filesystem::path get_cache_directory();

}  // namespace lanewise

/// LRU eviction for a directory of cache entries, each a file or a directory. I/O errors are
/// ignored, because a cache that cannot be modified only costs time.
namespace lanewise::disk_cache {

struct CacheLimits {
  u64 max_bytes = u64{512} << 20;
  u64 max_entries = 4096;
};

/// Sets the modification time of `entry`, which is its last-use time, to the current time.
void mark_used(const std::filesystem::path& entry);

/// Evicts the least recently used entries of `directory` until it is within `limits`. The most
/// recently used entry is never evicted.
void evict_to_limits(const std::filesystem::path& directory, CacheLimits limits = {});

}  // namespace lanewise::disk_cache
