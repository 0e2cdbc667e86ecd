#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "support/file_handle.hpp"
#include "support/temporary_files.hpp"

/// A recording is a content-addressed store: a header, then compressed chunks keyed by the hash of
/// their content. Chunks refer to one another by key, so equal data is stored once, and several
/// processes can append to one file. docs/internals/recording-format.md describes the layout.
namespace lanewise::sim {

inline constexpr u32 kRecordingFormatVersion = 1;
inline constexpr std::string_view kRecordingExtension = ".lwr";

/// Whether `file` starts with the magic bytes of a recording, or has its extension.
bool is_recording_file(const std::filesystem::path& file);

enum class ChunkKind : char { Part = 'P', Launch = 'L', End = 'E' };
using ChunkKey = std::string;

/// A recording that is being written: a hidden file next to its target, which is deleted unless
/// committed.
class TemporaryRecording {
 public:
  /// Throws InputError if `target` cannot be written.
  explicit TemporaryRecording(const std::filesystem::path& target);

  const std::filesystem::path& get_path() const { return staging_file_.get_path(); }
  /// Atomically replaces the target and returns the number of launches. With no launches, leaves
  /// the target unchanged. Drops a truncated last chunk, as left by a killed writer.
  std::size_t commit() const;

 private:
  StagingFile staging_file_;
};

class ChunkWriter {
 public:
  explicit ChunkWriter(const std::filesystem::path& file);

  /// Appends a chunk and returns its key. A Part chunk that this writer has already written is
  /// skipped.
  ChunkKey write_chunk(ChunkKind kind, std::string_view content);

 private:
  FileHandle file_;
  std::unordered_set<ChunkKey> written_keys_;
};

/// Keeps the file open, so reading still works after the path is replaced or removed.
class ChunkReader {
 public:
  /// Throws InputError unless `file` is a complete recording of a supported format version.
  explicit ChunkReader(const std::filesystem::path& file);

  const std::vector<ChunkKey>& get_launch_keys() const { return launch_keys_; }
  /// Throws InputError if the chunk is missing or its content does not match `key`.
  std::string read_chunk(const ChunkKey& key) const;
  [[noreturn]] void throw_corrupt(std::string_view reason) const;

 private:
  struct FileRange {
    u64 offset = 0;
    u64 size = 0;
  };

  FileHandle file_;
  std::unordered_map<ChunkKey, FileRange> chunk_ranges_;
  std::vector<ChunkKey> launch_keys_;
};

}  // namespace lanewise::sim
