#include "ui/visualization/slides/source_listing.hpp"

#include <algorithm>
#include <ranges>

#include "sim/scenario/data_spec.hpp"
#include "support/string_utils.hpp"
#include "ui/visualization/model/source_text.hpp"
#include "ui/visualization/model/step_snapshot.hpp"

namespace lanewise::ui {

namespace {

using Paragraph = std::vector<SourceListing::Line>;

/// A paragraph starts at an unindented line that follows a blank line.
std::vector<Paragraph> split_paragraphs(std::string_view text) {
  std::vector<Paragraph> paragraphs;
  u32 line_number = 0;
  bool follows_blank_line = false;
  for (const auto raw_line : std::views::split(text, '\n')) {
    std::string line;
    for (const char character : raw_line)
      line += character == '\t' ? "  " : std::string(1, character);
    const bool is_blank = trim_whitespace(line).empty();
    if (paragraphs.empty() || (follows_blank_line && !is_blank && line.front() != ' ')) {
      paragraphs.emplace_back();
    }
    paragraphs.back().push_back({++line_number, is_blank ? "" : std::move(line)});
    follows_blank_line = is_blank;
  }
  return paragraphs;
}

bool declares_function(const SourceListing::Line& line) {
  const auto contains = [&](const char* word) { return line.text.contains(word); };
  return (contains("__global__") || contains("__device__")) && contains("(");
}

/// Returns nullopt unless `condition` is the name of a macro to which `defines` gives a number.
std::optional<bool> evaluate_condition(std::string_view condition,
                                       const std::vector<std::string>& defines) {
  const std::string prefix = std::string(condition) + "=";
  std::optional<bool> is_true;
  for (const std::string_view define : defines) {
    if (!define.starts_with(prefix)) continue;
    if (const auto value = sim::parse_number(define.substr(prefix.size()))) is_true = *value != 0;
  }
  return is_true;
}

/// Removes the directives and the inactive branch of each `#if NAME` whose value is in `defines`.
/// Leaves `lines` unchanged if there is any `#elif`.
void remove_inactive_branches(std::vector<SourceListing::Line>& lines,
                              const std::vector<std::string>& defines) {
  std::vector<std::string_view> texts;
  texts.reserve(lines.size());
  for (const SourceListing::Line& line : lines) texts.push_back(line.text);
  std::set<u32> removed_lines;
  for (const ConditionalBranch& branch : find_conditional_branches(texts)) {
    if (branch.kind == ConditionalBranch::Kind::Elif) return;
    const std::optional<bool> is_true = evaluate_condition(branch.condition, defines);
    if (!is_true) continue;
    const bool is_active = *is_true == (branch.kind == ConditionalBranch::Kind::If);
    for (std::size_t i = branch.start_index; i <= branch.end_index && i < lines.size(); ++i) {
      if (!is_active || i == branch.start_index || i == branch.end_index)
        removed_lines.insert(lines[i].number);
    }
  }
  std::erase_if(
      lines, [&](const SourceListing::Line& line) { return removed_lines.contains(line.number); });
}

}  // namespace

u32 find_statement_start(const SourceListing& listing, u32 line) {
  auto found = std::ranges::find(listing.lines, line, &SourceListing::Line::number);
  if (found == listing.lines.end()) return line;
  while (found != listing.lines.begin() && trim_whitespace(found->text).find_first_of("\":") == 0) {
    --found;
  }
  return found->number;
}

SourceListing make_kernel_listing(const sim::Program& program,
                                  const std::vector<std::string>& defines) {
  SourceListing listing{find_source_line(program, program.functions.front().entry).file};
  if (listing.file_index >= program.module->files.size()) return listing;
  const std::set<u32> used_lines = collect_compiled_lines(program, listing.file_index);
  for (Paragraph& paragraph : split_paragraphs(program.module->files[listing.file_index].text)) {
    const auto is_used = [&](const SourceListing::Line& line) {
      return used_lines.contains(line.number);
    };
    const bool is_device_function =
        std::ranges::any_of(paragraph, declares_function) &&
        std::ranges::none_of(paragraph, [](const SourceListing::Line& line) {
          return line.text.contains("__global__");
        });
    for (SourceListing::Line& line : paragraph) line.is_in_device_function = is_device_function;
    if (std::ranges::any_of(paragraph, is_used) ||
        std::ranges::none_of(paragraph, declares_function)) {
      std::ranges::move(paragraph, std::back_inserter(listing.lines));
    }
  }
  remove_inactive_branches(listing.lines, defines);
  while (!listing.lines.empty() && listing.lines.back().text.empty()) listing.lines.pop_back();
  return listing;
}

}  // namespace lanewise::ui
