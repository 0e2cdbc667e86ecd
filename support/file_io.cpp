#include "support/file_io.hpp"

#include <fstream>
#include <system_error>

#include <fmt/format.h>

#include "support/file_error.hpp"
#include "support/string_utils.hpp"
#include "support/temporary_files.hpp"

namespace lanewise {
namespace {

namespace fs = std::filesystem;

void write_in_place(const fs::path& file, std::string_view content, const fs::path& display_path) {
  std::ofstream stream(file, std::ios::binary);
  stream.write(content.data(), static_cast<std::streamsize>(content.size()));
  stream.close();
  if (!stream) throw_file_error(display_path, "write");
}

}  // namespace

std::string read_bytes(const fs::path& file, std::size_t max_bytes) {
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  if (error) throw_file_error(file, "read", error.message());
  if (fs::is_directory(status)) throw_file_error(file, "read", "it is a directory");
  if (!fs::is_regular_file(status)) throw_file_error(file, "read", "it is not a regular file");

  const std::uintmax_t size = fs::file_size(file, error);
  if (error) throw_file_error(file, "read", error.message());
  if (size > max_bytes) {
    throw_file_error(file, "read",
                     fmt::format("its size of {} bytes exceeds the limit of {}", size, max_bytes));
  }

  std::string content(size, '\0');
  std::ifstream stream(file, std::ios::binary);
  if (!stream.read(content.data(), static_cast<std::streamsize>(size))) {
    throw_file_error(file, "read");
  }
  return content;
}

std::string read_text(const fs::path& file, std::size_t max_bytes) {
  std::string content = read_bytes(file, max_bytes);
  if (content.contains('\0')) throw_file_error(file, "read", "it is not UTF-8 text");
  return normalize_text(std::move(content));
}

std::string normalize_text(std::string text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());

  std::size_t output_size = text.find("\r\n");
  if (output_size == std::string::npos) return text;
  for (std::size_t i = output_size; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') text[output_size++] = text[i];
  }
  text.resize(output_size);
  return text;
}

void write_atomically(const fs::path& file, std::string_view content) {
  // Renaming over a device or a pipe, such as /dev/stdout, would replace it.
  if (std::error_code ignored; fs::is_other(fs::status(file, ignored))) {
    write_in_place(file, content, file);
    return;
  }

  const StagingFile staging_file(file);
  write_in_place(staging_file.get_path(), content, file);
  staging_file.commit();
}

std::string get_lowercase_extension(const fs::path& file) {
  return to_lower_case(file.extension().string());
}

}  // namespace lanewise
