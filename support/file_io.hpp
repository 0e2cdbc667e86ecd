#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace lanewise {

inline constexpr std::size_t kMaxFileBytes = std::size_t{256} << 20;
inline constexpr std::size_t kMaxSourceBytes = std::size_t{16} << 20;

/// Reads a regular file. Throws InputError if `file` is unreadable or larger than `max_bytes`.
std::string read_bytes(const std::filesystem::path& file, std::size_t max_bytes = kMaxFileBytes);

/// Calls read_bytes, then normalize_text. Also throws InputError if `file` contains a NUL byte.
std::string read_text(const std::filesystem::path& file, std::size_t max_bytes = kMaxFileBytes);

/// Removes a UTF-8 byte order mark and converts CRLF to LF.
std::string normalize_text(std::string text);

/// Replaces `file` atomically, creating its parent directories first. Throws InputError.
void write_atomically(const std::filesystem::path& file, std::string_view content);

/// The extension with its dot, in lower case: ".ptx" for "Sum.PTX".
std::string get_lowercase_extension(const std::filesystem::path& file);

}  // namespace lanewise
