#include "support/disk_cache.hpp"

#include <algorithm>
#include <chrono>

#include <doctest/doctest.h>

#include "support/file_io.hpp"
#include "support/temporary_files.hpp"

namespace lanewise {
namespace {

namespace fs = std::filesystem;

TEST_CASE("the cache evicts the least recently used entries") {
  const TemporaryDirectory directory;
  for (const char* file : {"a", "b", "c/one", "c/two", "d", "e"}) {
    write_atomically(directory.get_path() / file, "0123456789");
  }
  auto time = fs::file_time_type::clock::now() - std::chrono::hours(1);
  for (const char* entry : {"a", "b", "c", "d", "e"}) {
    fs::last_write_time(directory.get_path() / entry, time += std::chrono::minutes(1));
  }
  const auto evict_and_list = [&](disk_cache::CacheLimits limits) {
    disk_cache::evict_to_limits(directory.get_path(), limits);
    std::string names;
    for (const auto& entry : fs::directory_iterator(directory.get_path()))
      names += entry.path().filename();
    std::ranges::sort(names);
    return names;
  };
  disk_cache::mark_used(directory.get_path() / "a");
  CHECK(evict_and_list({.max_bytes = 60, .max_entries = 5}) == "abcde");
  CHECK(evict_and_list({.max_entries = 4}) == "acde");
  CHECK(evict_and_list({.max_bytes = 49}) == "ade");
  CHECK(evict_and_list({.max_bytes = 1}) == "a");
}

}  // namespace
}  // namespace lanewise
