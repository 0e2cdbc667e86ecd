#pragma once

#include <span>
#include <string>
#include <string_view>

namespace lanewise {

/// Returns ` (did you mean "grid"?)` for the element of `choices` that is closest to `word` by edit
/// distance, or an empty string if none is close.
std::string suggest_spelling(std::string_view word, std::span<const std::string_view> choices);

}  // namespace lanewise
