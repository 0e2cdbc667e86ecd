#pragma once

#include <map>

#include "ui/visualization/model/session.hpp"

namespace lanewise::ui {

/// The step that represents a scenario in the gallery.
struct Thumbnail {
  /// Null if the scenario cannot be run.
  std::shared_ptr<const StepSnapshot> snapshot;
};

/// The files that the user can open: the scenario gallery and the recent files.
class GalleryModel {
 public:
  struct Chapter {
    std::string title;
    /// A contiguous range of `get_entries()`.
    std::size_t first_entry = 0;
    std::size_t entry_count = 0;
  };

  explicit GalleryModel(Session& session);

  void load_directory(const std::filesystem::path& directory);
  void load_directory_async(const std::filesystem::path& directory);
  const std::vector<GalleryEntry>& get_entries() const { return entries_; }
  const std::vector<Chapter>& get_chapters() const { return chapters_; }
  /// Returns null until the thumbnail is ready. The call starts generating it unless another is in
  /// progress.
  const Thumbnail* request_thumbnail(std::size_t entry_index);

  /// Most recent first.
  const std::vector<std::filesystem::path>& get_recent_files() const { return recent_files_; }
  void add_recent_file(const std::filesystem::path& file);

  void tick();

 private:
  void set_entries(std::vector<GalleryEntry> entries);

  Session& session_;
  std::vector<GalleryEntry> entries_;
  std::vector<Chapter> chapters_;
  TaskSlot listing_task_;
  std::map<std::size_t, Thumbnail> thumbnails_;
  TaskSlot thumbnail_task_;
  /// The entry whose thumbnail `thumbnail_task_` generates.
  std::size_t pending_entry_index_ = 0;
  std::vector<std::filesystem::path> recent_files_;
};

}  // namespace lanewise::ui
