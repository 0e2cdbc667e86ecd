#include "support/string_utils.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/ranges.h>

#include "support/input_error.hpp"
#include "support/spelling_suggestion.hpp"

namespace lanewise {

std::string_view trim_whitespace(std::string_view text) {
  constexpr std::string_view kWhitespace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kWhitespace);
  if (first == std::string_view::npos) return text.substr(text.size());
  return text.substr(first, text.find_last_not_of(kWhitespace) - first + 1);
}

std::string to_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) {
    character = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  }
  return lower;
}

std::vector<std::string_view> split_and_trim(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    parts.push_back(trim_whitespace(text.substr(0, end)));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::size_t parse_choice_index(std::string_view description, std::string_view text,
                               std::span<const std::string_view> choices) {
  auto match = std::ranges::find(choices, text);
  if (match == choices.end())
    match = std::ranges::find(choices, to_lower_case(text), to_lower_case);
  if (match != choices.end()) return static_cast<std::size_t>(match - choices.begin());
  throw InputError(fmt::format("unknown {} \"{}\"{}; choose from {}", description, text,
                               suggest_spelling(text, choices), fmt::join(choices, ", ")));
}

}  // namespace lanewise
