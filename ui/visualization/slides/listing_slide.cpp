#include <span>

#include <fmt/format.h>

#include "ui/visualization/slides/slide_drawing.hpp"

namespace lanewise::ui {

namespace {

constexpr float kMaxFontSize = 30;
constexpr float kMinFontSize = 15;
constexpr float kLineSpacing = 1.25F;
/// The width of a line number in characters, including the gap after it.
constexpr std::size_t kLineNumberColumns = 5;

std::span<const SourceListing::Line> get_lines_around(const SourceListing& listing,
                                                      u32 current_line, std::size_t line_count) {
  const std::span<const SourceListing::Line> lines = listing.lines;
  line_count = std::min(line_count, lines.size());
  const auto found = std::ranges::find(lines, current_line, &SourceListing::Line::number);
  const std::size_t current_index = found == lines.end() ? 0 : found - lines.begin();
  return lines.subspan(
      std::min(current_index - std::min(current_index, line_count / 2), lines.size() - line_count),
      line_count);
}

}  // namespace

void draw_listing(const Widgets& ui, Rect area, const SourceListing& listing, u32 current_line,
                  Color highlight_color, std::size_t max_lines) {
  const auto line_capacity = static_cast<std::size_t>(area.h / (kMinFontSize * kLineSpacing));
  const std::span<const SourceListing::Line> lines =
      get_lines_around(listing, current_line, std::min(max_lines, line_capacity));
  if (lines.empty()) return;
  std::size_t column_count = 0;
  for (const SourceListing::Line& line : lines)
    column_count = std::max(column_count, line.text.size());
  const float char_width_ratio =
      ui.canvas.measure_text_width("0000000000", {{}, 20, FontStyle::Code}) / 200;
  const float font_size =
      std::clamp(std::min(area.h / (lines.size() * kLineSpacing),
                          area.w / ((column_count + kLineNumberColumns + 2) * char_width_ratio)),
                 kMinFontSize, kMaxFontSize);

  area.cut_top((area.h - lines.size() * font_size * kLineSpacing) / 2);
  for (const SourceListing::Line& line : lines) {
    Rect row = area.cut_top(font_size * kLineSpacing);
    const bool is_current = line.number == current_line;
    if (is_current) ui.canvas.fill_rect(row, ui.theme.make_tint(highlight_color, 0.24F), 4);
    ui.canvas.draw_text(
        row.cut_left((kLineNumberColumns - 2) * char_width_ratio * font_size,
                     2 * char_width_ratio * font_size),
        fmt::to_string(line.number),
        {ui.theme.muted_text, font_size * 0.85F, FontStyle::Code, TextAlign::Right});
    ui.canvas.draw_code(
        row, line.text, line.text.find("//"),
        {ui.theme.text, font_size, is_current ? FontStyle::CodeBold : FontStyle::Code},
        ui.theme.muted_text);
  }
}

}  // namespace lanewise::ui
