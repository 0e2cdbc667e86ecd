#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/input_error.hpp"

namespace lanewise {

std::string_view trim_whitespace(std::string_view text);
std::string to_lower_case(std::string_view text);
/// Splits `text` at each `separator` and trims every part. Returns at least one part.
std::vector<std::string_view> split_and_trim(std::string_view text, char separator);

/// Returns the index of `text` in `choices`, preferring an exact match to a case-insensitive one.
/// If there is none, throws an InputError that names `description` and lists `choices`.
std::size_t parse_choice_index(std::string_view description, std::string_view text,
                               std::span<const std::string_view> choices);

/// Calls `callback`, and prefixes the message of any InputError that it throws with `context`.
template <class Callback>
auto with_error_context(std::string_view context, const Callback& callback) {
  try {
    return callback();
  } catch (const InputError& error) {
    throw InputError(std::string(context).append(": ").append(error.what()));
  }
}

}  // namespace lanewise
