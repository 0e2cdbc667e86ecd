#pragma once

#include <cctype>
#include <string>
#include <string_view>

#include <fmt/format.h>

namespace lanewise {

/// Percent-encodes `path`, as in "my%20kernels/sum.cu". An absolute path gets the "file://" scheme.
inline std::string to_url(std::string_view path) {
  std::string url = path.starts_with('/') ? "file://" : "";
  for (const char character : path) {
    const auto byte = static_cast<unsigned char>(character);
    const bool is_unreserved =
        std::isalnum(byte) != 0 || std::string_view("/-._~").contains(character);
    url += is_unreserved ? std::string(1, character) : fmt::format("%{:02X}", byte);
  }
  return url;
}

}  // namespace lanewise
