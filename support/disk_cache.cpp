#include "support/disk_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <vector>

#include <pwd.h>
#include <unistd.h>

namespace lanewise::disk_cache {
namespace {

namespace fs = std::filesystem;

struct CacheEntry {
  fs::path path;
  fs::file_time_type last_use_time;
  u64 size_bytes = 0;
};

/// Another process may be evicting concurrently, so a directory that no longer exists is treated as
/// empty.
std::vector<fs::path> list_directory(const fs::path& directory) {
  std::vector<fs::path> paths;
  std::error_code ignored;
  for (fs::directory_iterator it(directory, ignored), end; it != end; it.increment(ignored)) {
    paths.push_back(*it);
  }
  return paths;
}

u64 compute_total_size(const fs::path& path) {
  std::error_code error;
  if (const u64 size = fs::file_size(path, error); !error) return size;
  if (fs::is_symlink(path, error)) return 0;
  u64 total_bytes = 0;
  for (const fs::path& child : list_directory(path)) total_bytes += compute_total_size(child);
  return total_bytes;
}

/// Renames `entry` before deleting it, so that no process sees a partially deleted entry.
void evict_entry(const fs::path& entry) {
  const fs::path evicted_path = entry.string() + ".evicted";
  std::error_code ignored;
  fs::rename(entry, evicted_path, ignored);
  fs::remove_all(evicted_path, ignored);
}

}  // namespace

void mark_used(const fs::path& entry) {
  std::error_code ignored;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
}

void evict_to_limits(const fs::path& directory, CacheLimits limits) {
  std::vector<CacheEntry> entries;
  for (const fs::path& path : list_directory(directory)) {
    std::error_code ignored;
    entries.push_back({path, fs::last_write_time(path, ignored), compute_total_size(path)});
  }
  std::ranges::sort(entries, std::greater(), &CacheEntry::last_use_time);

  u64 total_bytes = 0;
  for (std::size_t k = 0; k < entries.size(); ++k) {
    total_bytes += entries[k].size_bytes;
    if (k != 0 && (k >= limits.max_entries || total_bytes > limits.max_bytes))
      evict_entry(entries[k].path);
  }
}

}  // namespace lanewise::disk_cache

namespace lanewise {

std::filesystem::path get_cache_directory() {
  // The XDG specification says to ignore a relative path.
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && cache[0] == '/') return std::filesystem::path(cache) / "lanewise";

  const char* home = std::getenv("HOME");
  if (home == nullptr || home[0] != '/') {
    const passwd* user = getpwuid(getuid());
    home = user != nullptr ? user->pw_dir : "/nonexistent";
  }
  return std::filesystem::path(home) / ".cache" / "lanewise";
}

}  // namespace lanewise
