#include "sim/check/enabled_checks.hpp"

#include <cctype>
#include <ranges>

#include <fmt/ranges.h>

#include "support/input_error.hpp"
#include "support/spelling_suggestion.hpp"

namespace lanewise::sim {

EnabledChecks EnabledChecks::all() {
  const std::vector<FindingKind> kinds = get_all_finding_kinds();
  return {{kinds.begin(), kinds.end()}};
}

EnabledChecks EnabledChecks::parse(std::string_view list) {
  std::string normalized;
  for (const unsigned char character : list) {
    if (std::isspace(character) == 0) normalized += static_cast<char>(std::tolower(character));
  }
  if (normalized == "all") return all();
  if (normalized == "none") return {};

  const auto make_unknown_check_error = [](std::string_view name) {
    std::vector<std::string_view> known_names;
    for (const FindingKind kind : get_all_finding_kinds()) known_names.push_back(get_name(kind));
    return InputError(fmt::format("unknown check '{}'{}; expected all, none, or a list of {}", name,
                                  suggest_spelling(name, known_names),
                                  fmt::join(known_names, ", ")));
  };
  if (normalized.empty()) throw make_unknown_check_error(normalized);
  EnabledChecks checks;
  for (const auto token : std::views::split(normalized, ',')) {
    const std::string_view name(token.begin(), token.end());
    const std::optional<FindingKind> kind = find_finding_kind(name);
    if (!kind) throw make_unknown_check_error(name);
    checks.kinds.insert(*kind);
  }
  return checks;
}

}  // namespace lanewise::sim
