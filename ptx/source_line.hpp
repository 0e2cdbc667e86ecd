#pragma once

#include <string_view>

#include "ptx/module.hpp"

namespace lanewise::ptx {

/// Returns the text of the line at `location`, or an empty string if `module` does not have it.
inline std::string_view get_source_line(const Module& module, const Location& location) {
  if (location.line == 0) return {};
  std::string_view text = module.files.at(location.file).text;
  for (u32 line = 1; line < location.line; ++line) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  return text.substr(0, text.find('\n'));
}

}  // namespace lanewise::ptx
