#include "ui/report/suppressions.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fnmatch.h>

#include "support/file_io.hpp"
#include "support/parse_unsigned.hpp"
#include "support/string_utils.hpp"

namespace lanewise::ui {
namespace {

bool matches_glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

}  // namespace

Suppressions::SuppressionRule Suppressions::parse_rule(std::string_view text) {
  // The list of kinds ends at the first whitespace that is not adjacent to a comma.
  std::size_t kinds_end = 0;
  while ((kinds_end = text.find_first_of(" \t", kinds_end + 1)) != std::string_view::npos &&
         (trim_whitespace(text.substr(0, kinds_end)).ends_with(',') ||
          trim_whitespace(text.substr(kinds_end)).starts_with(','))) {
  }
  SuppressionRule rule{sim::EnabledChecks::parse(text.substr(0, kinds_end))};
  if (kinds_end == std::string_view::npos) return rule;

  const std::string_view location = trim_whitespace(text.substr(kinds_end));
  if (constexpr std::string_view kKernelPrefix = "kernel:";
      to_lower_case(location).starts_with(kKernelPrefix)) {
    rule.kernel_pattern = trim_whitespace(location.substr(kKernelPrefix.size()));
    if (rule.kernel_pattern.empty()) throw InputError("expected a kernel name after \"kernel:\"");
    return rule;
  }
  const std::size_t colon = location.rfind(':');
  rule.file_pattern =
      std::filesystem::path(trim_whitespace(location.substr(0, colon))).lexically_normal();
  if (colon == std::string_view::npos) return rule;
  rule.line = parse_unsigned<u32>(trim_whitespace(location.substr(colon + 1)));
  if (rule.line.value_or(0) == 0 || rule.file_pattern.empty()) {
    throw InputError(fmt::format("expected FILE, FILE:LINE or kernel:NAME, got \"{}\"", location));
  }

  return rule;
}

void Suppressions::add_file(const std::filesystem::path& file) {
  const std::string text = read_text(file, kMaxSourceBytes);
  u32 line_number = 0;
  for (const std::string_view line : split_and_trim(text, '\n')) {
    ++line_number;
    const std::string_view rule = trim_whitespace(line.substr(0, line.find('#')));
    if (rule.empty()) continue;
    rules_.push_back(with_error_context(fmt::format("{}:{}", file.string(), line_number),
                                        [&] { return parse_rule(rule); }));
  }
}

bool Suppressions::is_suppressed(const sim::Finding& finding, const LaunchReport& launch) const {
  const bool terminated_launch =
      launch.cuda_error != sim::kCudaSuccess && finding.step == launch.counters.warp_instructions;
  return !terminated_launch && std::ranges::any_of(rules_, [&](const SuppressionRule& rule) {
    const auto matches_location = [&](const sim::FindingLocation& finding_location) {
      if (finding_location.source_location.line == 0 ||
          finding_location.source_location.line !=
              rule.line.value_or(finding_location.source_location.line))
        return false;
      const std::string path =
          std::filesystem::absolute(
              launch.module->files.at(finding_location.source_location.file).path)
              .lexically_normal();
      return matches_glob(rule.file_pattern, path) || matches_glob("*/" + rule.file_pattern, path);
    };
    return rule.kinds.kinds.contains(finding.kind) &&
           (rule.kernel_pattern.empty() || matches_glob(rule.kernel_pattern, launch.kernel_name) ||
            matches_glob(rule.kernel_pattern + "<*", launch.kernel_name)) &&
           (rule.file_pattern.empty() || std::ranges::any_of(finding.locations, matches_location));
  });
}

void Suppressions::remove_suppressed(LaunchReport& launch) const {
  std::erase_if(launch.findings,
                [&](const sim::Finding& finding) { return is_suppressed(finding, launch); });
}

}  // namespace lanewise::ui
