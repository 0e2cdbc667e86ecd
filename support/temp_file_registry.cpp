#include "support/temp_file_registry.hpp"

#include <mutex>
#include <set>

namespace lanewise::temp_file_registry {
namespace {

namespace fs = std::filesystem;

struct TempFileRegistry {
  std::mutex mutex;
  std::set<fs::path> paths;
};

/// Never destroyed, because a signal may arrive while the process exits.
TempFileRegistry& get_registry() {
  static auto* const instance = new TempFileRegistry;
  return *instance;
}

/// A compiler may still be creating files in a directory, so one attempt may not empty it.
void remove_with_retries(const fs::path& path) {
  constexpr int kMaxAttempts = 10;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    std::error_code error;
    fs::remove_all(path, error);
    if (!error) return;
  }
}

}  // namespace

void register_temp_path(const fs::path& path) {
  const std::scoped_lock lock(get_registry().mutex);
  get_registry().paths.insert(path);
}

void remove_temp_path(const fs::path& path) {
  remove_with_retries(path);
  const std::scoped_lock lock(get_registry().mutex);
  get_registry().paths.erase(path);
}

void remove_all_temp_paths() {
  get_registry().mutex.lock();
  for (const fs::path& path : get_registry().paths) remove_with_retries(path);
}

}  // namespace lanewise::temp_file_registry
