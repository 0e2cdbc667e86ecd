// The `TextFormatter` methods for the results of additional runs: advice, searches and witnesses.

#include <fmt/format.h>

#include "ptx/source_line.hpp"
#include "sim/check/name_formatting.hpp"
#include "ui/report/text_formatter.hpp"

namespace lanewise::ui {
namespace {

/// Quotes `path` for a POSIX shell, if it contains a special character.
std::string quote_for_shell(const std::string& path) {
  if (path.find_first_of(" \t'\"$&;|<>()*?[]{}\\`!#~") == std::string::npos) return path;
  std::string quoted = "'";
  for (const char character : path)
    quoted += character == '\'' ? std::string("'\\''") : std::string(1, character);
  return quoted + "'";
}

}  // namespace

std::string TextFormatter::format_advice_header(const ptx::Module& module, ptx::Location location,
                                                std::string_view label,
                                                std::string_view message) const {
  return fmt::format("{} {}\n{:{}}{}\n",
                     colorize(AnsiColor::Bold, format_location(module, location) + ":"),
                     colorize(AnsiColor::Green, label), "", kGutterWidth + 1,
                     wrap_text(message, kGutterWidth + 1));
}

std::string TextFormatter::format_fix(const sim::VerifiedFix& fix,
                                      const ptx::Module& module) const {
  std::string text = format_advice_header(module, {fix.file_index, fix.edits.front().line},
                                          "tested fix", fix.message);
  u32 last_printed_line = 0;
  const auto append_context_line = [&](u32 line) {
    if (line > last_printed_line)
      text += fmt::format("{} {}\n", format_gutter(fmt::to_string(line)),
                          ptx::get_source_line(module, {fix.file_index, line}));
    last_printed_line = std::max(last_printed_line, line);
  };
  for (auto edit = fix.edits.begin(); edit != fix.edits.end(); ++edit) {
    if (edit->removed_lines.empty()) append_context_line(edit->line - 1);
    for (const std::string& line : edit->removed_lines)
      text += colorize(AnsiColor::Red, fmt::format("{:>{}} - {}", "", kGutterWidth, line)) + "\n";
    for (const std::string& line : edit->added_lines)
      text += colorize(AnsiColor::Green, fmt::format("{:>{}} + {}", "", kGutterWidth, line)) + "\n";
    last_printed_line = edit->line + static_cast<u32>(edit->removed_lines.size()) - 1;
    const bool is_next_edit_on_same_line =
        edit + 1 != fix.edits.end() && edit[1].line == edit->line;
    if (edit->removed_lines.empty() && !is_next_edit_on_same_line) append_context_line(edit->line);
  }
  return text;
}

std::string TextFormatter::format_advice(const AdviceReport& report) const {
  const sim::Advice& advice = report.advice;
  std::string text = advice.fix ? "\n" + format_fix(*advice.fix, *report.module) + "\n" : "";
  for (const sim::LayoutSuggestion& layout : advice.layouts) {
    text += format_advice_header(*report.module, layout.location, "tested layout", layout.message);
  }
  for (const sim::BarrierAnalysis& barrier : advice.barriers) {
    text += format_advice_header(
        *report.module, barrier.location,
        barrier.is_needed ? "barrier needed" : "barrier not needed in this run", barrier.message);
  }
  return text;
}

std::string TextFormatter::format_witness(const WitnessReport& witness,
                                          const LaunchReport& launch) const {
  std::string text;
  for (const sim::Finding& finding :
       std::span(launch.findings).subspan(witness.first_finding_index, witness.finding_count)) {
    text += format_finding(finding, *launch.module);
  }
  for (std::size_t index = 0; index < witness.schedule_description.size(); ++index) {
    text += format_note(witness.schedule_description.size() == 1
                            ? "schedule:"
                            : fmt::format("decision {}:", index + 1),
                        witness.schedule_description[index]);
  }
  if (!witness.path.empty()) {
    text += fmt::format(
        "{:{}} {} {} lanewise run {}{}\n", "", kGutterWidth, colorize(AnsiColor::Blue, "="),
        colorize(AnsiColor::Bold, "replay:"), quote_for_shell(witness.path),
        witness.launch_number > 1 ? fmt::format(" --launch {}", witness.launch_number) : "");
  }
  return text + "\n";
}

std::string TextFormatter::format_search(const SearchReport& search,
                                         const LaunchReport& launch) const {
  constexpr std::size_t kMaxListedOutcomes = 5;
  if (launch.cuda_error != sim::kCudaSuccess) {
    return fmt::format("{}: the default schedule already fails, so no other is tried\n",
                       launch.get_short_name());
  }
  const std::vector<sim::OutcomeGroup>& outcomes = search.outcomes;
  std::string text = fmt::format("{}: {} in {}\n", launch.get_short_name(),
                                 sim::format_count(outcomes.size(), "outcome"),
                                 sim::format_count(search.schedule_count, "schedule"));
  if (outcomes.size() == 1) return text;
  u64 unlisted_schedules = search.schedule_count;
  for (const sim::OutcomeGroup& group :
       std::span(outcomes).first(std::min(outcomes.size(), kMaxListedOutcomes))) {
    text +=
        fmt::format("{} {}\n", format_gutter(fmt::to_string(group.schedule_count)),
                    group.difference.empty() ? "as under the default schedule" : group.difference);
    unlisted_schedules -= group.schedule_count;
  }
  if (unlisted_schedules != 0)
    text += fmt::format("{} {}\n", format_gutter(fmt::to_string(unlisted_schedules)),
                        sim::format_count(outcomes.size() - kMaxListedOutcomes, "other outcome"));
  return text;
}

}  // namespace lanewise::ui
