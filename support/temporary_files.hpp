#pragma once

#include <filesystem>

/// These paths are also deleted if a signal terminates the process. Failures throw InputError.
namespace lanewise {

/// A new private directory that is removed recursively on destruction.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  const std::filesystem::path& get_path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// A unique hidden path next to `target`, at which to write its new content. The file is removed on
/// destruction unless it was committed.
class StagingFile {
 public:
  /// Creates the parent directories of `target`, but not the file.
  explicit StagingFile(std::filesystem::path target);
  ~StagingFile();
  StagingFile(const StagingFile&) = delete;
  StagingFile& operator=(const StagingFile&) = delete;

  const std::filesystem::path& get_path() const { return path_; }
  const std::filesystem::path& get_target() const { return target_; }
  /// Atomically replaces the target, or the file that it links to.
  void commit() const;

 private:
  std::filesystem::path target_;
  std::filesystem::path resolved_target_;
  std::filesystem::path path_;
};

}  // namespace lanewise
