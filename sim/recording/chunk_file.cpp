#include "sim/recording/chunk_file.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <fstream>
#include <new>

#include <fcntl.h>
#include <fmt/format.h>
#include <zstd.h>

#include "support/content_hash.hpp"
#include "support/file_error.hpp"
#include "support/file_io.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic{"LANEWISE\0REC", 12};
constexpr u64 kFileHeaderBytes = kMagic.size() + sizeof kRecordingFormatVersion;
constexpr u64 kKeyBytes = 32;
constexpr u64 kChunkHeaderBytes = 1 + kKeyBytes + sizeof(u64);
constexpr u64 kMaxChunkBytes = u64{1} << 30;
/// The fastest standard zstd level, because the recorded program is blocked during compression.
constexpr int kCompressionLevel = 1;

template <class Integer>
std::string encode_integer(Integer value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class Integer>
Integer decode_integer(std::string_view bytes, std::size_t offset) {
  Integer value = 0;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

std::string encode_chunk(ChunkKind kind, const ChunkKey& key, std::string_view content) {
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  const u64 frame_bytes =
      ZSTD_compress(frame.data(), frame.size(), content.data(), content.size(), kCompressionLevel);
  if (ZSTD_isError(frame_bytes) != 0) throw std::bad_alloc();
  frame.resize(frame_bytes);
  return static_cast<char>(kind) + key + encode_integer(frame_bytes) + frame;
}

/// Calls `visitor(kind, key, offset, size)` for each complete chunk, and returns the end offset of
/// the last one.
template <class Visitor>
u64 for_each_chunk(const FileHandle& file, Visitor visitor) {
  const u64 file_size = file.size();
  u64 offset = kFileHeaderBytes;
  for (;;) {
    const std::string header = file.read(offset, kChunkHeaderBytes);
    if (header.size() < kChunkHeaderBytes) return offset;
    const u64 payload_offset = offset + kChunkHeaderBytes;
    const auto size = decode_integer<u64>(header, 1 + kKeyBytes);
    if (size > file_size - payload_offset) return offset;
    visitor(static_cast<ChunkKind>(header[0]), header.substr(1, kKeyBytes), payload_offset, size);
    offset = payload_offset + size;
  }
}

fs::path require_regular_or_absent(fs::path file) {
  if (std::error_code ignored; fs::exists(file, ignored) && !fs::is_regular_file(file, ignored))
    throw_file_error(file, "write", "a recording requires a regular file");
  return file;
}

}  // namespace

bool is_recording_file(const fs::path& file) {
  if (std::error_code ignored; !fs::is_regular_file(file, ignored)) return false;
  std::array<char, kMagic.size()> magic{};
  std::ifstream(file, std::ios::binary).read(magic.data(), magic.size());
  return std::string_view(magic.data(), magic.size()) == kMagic ||
         get_lowercase_extension(file) == kRecordingExtension;
}

TemporaryRecording::TemporaryRecording(const fs::path& target)
    : staging_file_(require_regular_or_absent(target)) {
  FileHandle(get_path(), O_WRONLY | O_CREAT | O_EXCL, target)
      .append(std::string(kMagic) + encode_integer(kRecordingFormatVersion));
}

std::size_t TemporaryRecording::commit() const {
  const FileHandle file(get_path(), O_RDWR | O_APPEND, staging_file_.get_target());
  std::size_t launch_count = 0;
  const u64 end_offset = for_each_chunk(file, [&](ChunkKind kind, const ChunkKey&, u64, u64) {
    launch_count += kind == ChunkKind::Launch ? 1 : 0;
  });
  if (launch_count == 0) return 0;

  std::error_code error;
  fs::resize_file(get_path(), end_offset, error);
  if (error) throw_file_error(staging_file_.get_target(), "write", error.message());
  file.append(encode_chunk(ChunkKind::End, hash_content(""), ""));
  staging_file_.commit();
  return launch_count;
}

ChunkWriter::ChunkWriter(const fs::path& file)
    : file_(file, O_WRONLY | O_APPEND, "the recording") {}

ChunkKey ChunkWriter::write_chunk(ChunkKind kind, std::string_view content) {
  ChunkKey key = hash_content(content);
  if (kind != ChunkKind::Part || written_keys_.insert(key).second) {
    file_.append(encode_chunk(kind, key, content));
  }
  return key;
}

ChunkReader::ChunkReader(const fs::path& file) : file_(file, O_RDONLY, file) {
  const auto make_error = [&](std::string_view reason) {
    return InputError(fmt::format("{}: {}", file_.get_display_name(), reason));
  };
  constexpr std::string_view kTruncatedMessage =
      "the recording is truncated; copy or record it again";

  const std::string header = file_.read(0, kFileHeaderBytes);
  if (!kMagic.starts_with(header.substr(0, kMagic.size()))) {
    throw make_error("this is not a Lanewise recording");
  }
  if (header.size() < kFileHeaderBytes) throw make_error(kTruncatedMessage);
  if (const auto version = decode_integer<u32>(header, kMagic.size());
      version != kRecordingFormatVersion) {
    throw make_error(
        fmt::format("the recording has format {}, and this version reads format {}{}", version,
                    kRecordingFormatVersion,
                    version > kRecordingFormatVersion ? "; it requires a newer Lanewise" : ""));
  }

  const auto throw_trailing_data = [&](u64 offset) {
    throw_corrupt(fmt::format("unexpected data at byte {}, after the end chunk", offset));
  };
  ChunkKind last_kind = ChunkKind::Part;
  const u64 end_offset =
      for_each_chunk(file_, [&](ChunkKind kind, const ChunkKey& key, u64 offset, u64 size) {
        if (last_kind == ChunkKind::End) throw_trailing_data(offset - kChunkHeaderBytes);
        if (kind != ChunkKind::Part && kind != ChunkKind::Launch && kind != ChunkKind::End) {
          throw_corrupt(fmt::format("the chunk at byte {} has the unknown kind {:#04x}", offset,
                                    static_cast<u8>(kind)));
        }
        chunk_ranges_[key] = {offset, size};
        if (kind == ChunkKind::Launch) launch_keys_.push_back(key);
        last_kind = kind;
      });
  if (last_kind != ChunkKind::End) throw make_error(kTruncatedMessage);
  if (end_offset != file_.size()) throw_trailing_data(end_offset);
  if (launch_keys_.empty()) throw_corrupt("it has no launch");
}

std::string ChunkReader::read_chunk(const ChunkKey& key) const {
  const auto entry = chunk_ranges_.find(key);
  if (entry == chunk_ranges_.end()) throw_corrupt(fmt::format("chunk {:.64?} is missing", key));
  const std::string frame = file_.read(entry->second.offset, entry->second.size);
  // The limit also rejects ZSTD_CONTENTSIZE_UNKNOWN and ZSTD_CONTENTSIZE_ERROR.
  const u64 size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  std::string content(size > kMaxChunkBytes ? 0 : size, '\0');
  if (ZSTD_decompress(content.data(), content.size(), frame.data(), frame.size()) != size ||
      hash_content(content) != key) {
    throw_corrupt(
        fmt::format("the chunk at byte {} does not match its checksum", entry->second.offset));
  }
  return content;
}

void ChunkReader::throw_corrupt(std::string_view reason) const {
  throw InputError(
      fmt::format("{}: the recording is corrupt: {}", file_.get_display_name(), reason));
}

}  // namespace lanewise::sim
