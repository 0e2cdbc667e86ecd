#include "sim/advice/source_edit.hpp"

#include <algorithm>
#include <ranges>

namespace lanewise::sim {

bool SourceEdit::overlaps(const SourceEdit& other) const {
  if (line == other.line) return removed_lines.empty() == other.removed_lines.empty();
  return line < other.line + other.removed_lines.size() && other.line < line + removed_lines.size();
}

EditedSource apply_edits(std::string_view source, std::vector<SourceEdit> edits) {
  std::ranges::sort(edits, {}, [](const SourceEdit& edit) {
    return std::pair(edit.line, edit.removed_lines.size());
  });
  EditedSource edited{.original_line_numbers = {0}};
  u32 line_number = 0;
  const auto append_line = [&](std::string_view line) {
    if (edited.original_line_numbers.size() > 1) edited.text += '\n';
    edited.text += line;
    edited.original_line_numbers.push_back(line_number);
  };
  auto edit = edits.begin();
  std::size_t lines_to_remove = 0;
  for (const auto line : std::views::split(source, '\n')) {
    for (++line_number; edit != edits.end() && edit->line == line_number; ++edit) {
      std::ranges::for_each(edit->added_lines, append_line);
      lines_to_remove = edit->removed_lines.size();
    }
    if (lines_to_remove == 0) append_line({line.begin(), line.end()});
    lines_to_remove -= std::min<std::size_t>(lines_to_remove, 1);
  }
  return edited;
}

}  // namespace lanewise::sim
