#include "support/spelling_suggestion.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace lanewise {
namespace {

/// Case-insensitive restricted Damerau-Levenshtein distance: insertions, deletions, substitutions
/// and adjacent transpositions.
std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  const auto is_same_letter = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> previous_row = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> second_previous_row = std::exchange(previous_row, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous_row[j] + 1, row[j - 1] + 1,
                         previous_row[j - 1] + (is_same_letter(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && is_same_letter(i, j - 1) && is_same_letter(i - 1, j))
        row[j] = std::min(row[j], second_previous_row[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string suggest_spelling(std::string_view word, std::span<const std::string_view> choices) {
  constexpr std::size_t kMaxWordLength = 200;
  std::size_t best_distance = 1 + (word.size() + 1) / 3;
  std::string_view closest;
  for (const std::string_view choice : choices) {
    if (std::max(word.size(), choice.size()) > kMaxWordLength) continue;
    if (const std::size_t distance = compute_edit_distance(word, choice);
        distance < best_distance) {
      best_distance = distance;
      closest = choice;
    }
  }
  return closest.empty() ? "" : fmt::format(" (did you mean \"{}\"?)", closest);
}

}  // namespace lanewise
