#include "support/file_handle.hpp"

#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/file_error.hpp"

namespace lanewise {

FileHandle::FileHandle(const std::filesystem::path& file, int flags, std::string display_name)
    : display_name_(std::move(display_name)),
      descriptor_(open(file.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw_file_error(display_name_, flags == O_RDONLY ? "read" : "write");
}

FileHandle::~FileHandle() { close(descriptor_); }

u64 FileHandle::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw_file_error(display_name_, "read");
  return static_cast<u64>(status.st_size);
}

std::string FileHandle::read(u64 offset, u64 size) const {
  std::string bytes(size, '\0');
  const ssize_t bytes_read = pread(descriptor_, bytes.data(), size, static_cast<off_t>(offset));
  if (bytes_read < 0) throw_file_error(display_name_, "read");
  bytes.resize(static_cast<std::size_t>(bytes_read));
  return bytes;
}

void FileHandle::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t bytes_written = write(descriptor_, bytes.data(), bytes.size());
    if (bytes_written < 0) throw_file_error(display_name_, "write");
    bytes.remove_prefix(static_cast<std::size_t>(bytes_written));
  }
}

}  // namespace lanewise
