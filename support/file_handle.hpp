#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "support/integer_types.hpp"

namespace lanewise {

/// Owns a file descriptor. Reports I/O errors as InputErrors that name `display_name`.
class FileHandle {
 public:
  /// `flags` are those of open(2).
  FileHandle(const std::filesystem::path& file, int flags, std::string display_name);
  ~FileHandle();
  FileHandle(const FileHandle&) = delete;
  FileHandle& operator=(const FileHandle&) = delete;

  const std::string& get_display_name() const { return display_name_; }
  u64 size() const;
  /// Returns fewer than `size` bytes only at the end of the file. Thread-safe.
  std::string read(u64 offset, u64 size) const;
  void append(std::string_view bytes) const;

 private:
  std::string display_name_;
  int descriptor_;
};

}  // namespace lanewise
