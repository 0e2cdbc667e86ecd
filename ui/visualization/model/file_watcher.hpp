#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

namespace lanewise::ui {

/// Detects file modifications by polling, which also handles editors that replace the file and
/// works on network file systems.
class FileWatcher {
 public:
  /// `on_change` is called on the polling thread after a change.
  explicit FileWatcher(std::function<void()> on_change);

  /// Files that were already watched keep their stamps and pending changes.
  void set_watched_files(const std::set<std::filesystem::path>& files);
  /// Checks the files immediately, without waiting for the polling interval. Returns whether any
  /// changed.
  bool poll();
  /// Returns the files that have changed since the last call.
  std::set<std::filesystem::path> take_changed_files();

 private:
  using FileStamp = std::pair<std::filesystem::file_time_type, std::uintmax_t>;
  static FileStamp read_stamp(const std::filesystem::path& file);

  std::mutex mutex_;
  std::map<std::filesystem::path, FileStamp> stamps_;
  std::set<std::filesystem::path> changed_files_;
  std::jthread thread_;
};

}  // namespace lanewise::ui
