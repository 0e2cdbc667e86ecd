#include "ptx/cuda/source_overlay.hpp"

#include <fmt/format.h>

#include "support/file_io.hpp"

namespace lanewise::ptx {
namespace {

std::string prepend_line_directive(const std::filesystem::path& path, std::string_view text) {
  return fmt::format("#line 1 {}\n{}", quote_string(path.string()), text);
}

}  // namespace

SourceOverlay::SourceOverlay(const CudaSource& source) : source_(source) {
  for (const std::filesystem::path& header : source.find_user_headers()) {
    write_atomically(get_overlay_path(header),
                     prepend_line_directive(header, source.read_header(header)));
  }
  source_.text = prepend_line_directive(source.path, source.text);
  source_.path = get_overlay_path(source.path);
  // This creates the source's directory, which `#include "../x.h"` passes through.
  write_atomically(source_.path, source_.text);
  for (std::filesystem::path& directory : source_.options.include_dirs)
    directory = get_overlay_path(directory);
}

std::filesystem::path SourceOverlay::get_overlay_path(const std::filesystem::path& original) const {
  // A normalized absolute path has no "..", so the result is inside the overlay.
  return directory_.get_path() / absolute(original).lexically_normal().relative_path();
}

}  // namespace lanewise::ptx
