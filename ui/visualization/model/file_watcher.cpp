#include "ui/visualization/model/file_watcher.hpp"

#include <utility>

#include "support/interruptible_sleep.hpp"

namespace lanewise::ui {

namespace fs = std::filesystem;

FileWatcher::FileWatcher(std::function<void()> on_change)
    : thread_([this, on_change = std::move(on_change)](const std::stop_token& stop_token) {
        constexpr std::chrono::milliseconds kPollInterval{80};
        while (sleep_unless_stopped(stop_token, kPollInterval)) {
          if (poll() && on_change) on_change();
        }
      }) {}

FileWatcher::FileStamp FileWatcher::read_stamp(const fs::path& file) {
  std::error_code ignored_error;
  return {fs::last_write_time(file, ignored_error), fs::file_size(file, ignored_error)};
}

void FileWatcher::set_watched_files(const std::set<fs::path>& files) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(stamps_, [&](const auto& entry) { return !files.contains(entry.first); });
  std::erase_if(changed_files_, [&](const fs::path& file) { return !files.contains(file); });
  for (const fs::path& file : files) stamps_.try_emplace(file, read_stamp(file));
}

bool FileWatcher::poll() {
  const std::scoped_lock lock(mutex_);
  bool has_changes = false;
  for (auto& [file, stamp] : stamps_) {
    const FileStamp current_stamp = read_stamp(file);
    if (std::exchange(stamp, current_stamp) == current_stamp) continue;
    changed_files_.insert(file);
    has_changes = true;
  }
  return has_changes;
}

std::set<fs::path> FileWatcher::take_changed_files() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(changed_files_, {});
}

}  // namespace lanewise::ui
