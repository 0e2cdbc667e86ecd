#pragma once

#include <map>
#include <string>
#include <string_view>

#include <unistd.h>

namespace lanewise {

using Environment = std::map<std::string, std::string>;

/// Returns a copy of this process's environment variables, to modify and pass to a child process.
inline Environment get_current_environment() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals_position = text.find('=');
    variables.emplace(text.substr(0, equals_position), text.substr(equals_position + 1));
  }
  return variables;
}

}  // namespace lanewise
