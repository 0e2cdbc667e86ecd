#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string_view>

#include "support/integer_types.hpp"

namespace lanewise {

/// Returns std::nullopt unless `text` consists only of digits and the value fits in `T`.
template <std::unsigned_integral T = u64>
std::optional<T> parse_unsigned(std::string_view text, int base = 10) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace lanewise
