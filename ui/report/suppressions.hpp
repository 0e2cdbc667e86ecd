#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ui/report/report.hpp"

namespace lanewise::ui {

/// Rules that suppress findings, read from files with one rule per line: `KINDS [LOCATION]`.
class Suppressions {
 public:
  /// Throws an InputError that names the line of an invalid rule.
  void add_file(const std::filesystem::path& file);

  /// A finding that terminated the launch is never suppressed.
  bool is_suppressed(const sim::Finding& finding, const LaunchReport& launch) const;
  void remove_suppressed(LaunchReport& launch) const;

 private:
  struct SuppressionRule {
    sim::EnabledChecks kinds;
    /// Glob patterns. An empty pattern matches everything.
    std::string kernel_pattern;
    std::string file_pattern;
    std::optional<u32> line;
  };

  static SuppressionRule parse_rule(std::string_view text);

  std::vector<SuppressionRule> rules_;
};

}  // namespace lanewise::ui
