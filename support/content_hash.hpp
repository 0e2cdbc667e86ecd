#pragma once

#include <string>
#include <string_view>

namespace lanewise {

/// XXH3-128 as 32 hexadecimal digits.
std::string hash_content(std::string_view content);

}  // namespace lanewise
