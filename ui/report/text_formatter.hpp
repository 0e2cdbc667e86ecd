#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "ui/report/report.hpp"

namespace lanewise::ui {

/// Formats reports in the style of compiler diagnostics. Every returned string ends with a newline.
class TextFormatter {
 public:
  explicit TextFormatter(bool use_color) : use_color_(use_color) {}
  /// Enables color if `stream` is a terminal and NO_COLOR is not set.
  static TextFormatter from_stream(std::FILE* stream);

  /// Formats the message, the source line and label of each location, the reason and the fix.
  std::string format_finding(const sim::Finding& finding, const ptx::Module& module) const;
  /// Formats the findings, grouping those with the same cause, then a summary with the counters.
  std::string format_launch(const LaunchReport& launch) const;
  /// Formats one status line, plus one line per failure.
  std::string format_variant(const VariantReport& variant, const LaunchReport& launch) const;
  std::string format_advice(const AdviceReport& report) const;
  /// Formats the witness's findings, its scheduling decisions, and the command that replays it.
  std::string format_witness(const WitnessReport& witness, const LaunchReport& launch) const;
  /// Formats the distinct outcomes, with the number of schedules for each.
  std::string format_search(const SearchReport& search, const LaunchReport& launch) const;
  std::string format_heading(std::string_view title, std::string_view description) const;
  std::string format_error(std::string_view message) const;

 private:
  enum class AnsiColor : u8 { Bold, Red, Yellow, Cyan, Green, Blue };

  /// The number of columns for a line number.
  static constexpr int kGutterWidth = 5;

  /// Word-wraps `text`, which starts in column `indent`, and indents the following lines to match.
  static std::string wrap_text(std::string_view text, std::size_t indent);
  static AnsiColor get_severity_color(sim::Severity severity);
  std::string colorize(AnsiColor color, std::string_view text) const;
  std::string format_gutter(std::string_view label) const;
  std::string format_advice_header(const ptx::Module& module, ptx::Location location,
                                   std::string_view label, std::string_view message) const;
  std::string format_fix(const sim::VerifiedFix& fix, const ptx::Module& module) const;
  std::string format_source_excerpt(const sim::Finding& finding, const ptx::Module& module) const;
  std::string format_note(std::string_view label, std::string_view message) const;

  bool use_color_;
};

/// Formats `values` as rows such as "out[8] = 1 2 3 4 5 6 7 8".
std::string format_values(std::string_view name, const sim::TypedArray& values);

}  // namespace lanewise::ui
