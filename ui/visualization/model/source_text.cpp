#include "ui/visualization/model/source_text.hpp"

#include "support/string_utils.hpp"

namespace lanewise::ui {

std::set<u32> collect_compiled_lines(const sim::Program& program, u32 file_index) {
  std::set<u32> lines;
  for (sim::Pc pc; pc.value < program.ops.size(); ++pc.value) {
    if (program.get_location(pc).file == file_index) lines.insert(program.get_location(pc).line);
  }
  return lines;
}

std::vector<ConditionalBranch> find_conditional_branches(std::span<const std::string_view> lines) {
  using Kind = ConditionalBranch::Kind;
  std::vector<ConditionalBranch> branches;
  std::vector<std::size_t> open_branch_indices;
  const auto open_branch = [&](Kind kind, std::string_view condition, std::size_t line_index) {
    open_branch_indices.push_back(branches.size());
    branches.push_back({kind, condition, line_index, lines.size()});
  };
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view text = trim_whitespace(lines[index]);
    if (text.starts_with("#if")) open_branch(Kind::If, trim_whitespace(text.substr(3)), index);
    const bool starts_alternative = text.starts_with("#el");
    if (open_branch_indices.empty() || (!starts_alternative && !text.starts_with("#endif")))
      continue;
    ConditionalBranch& closed_branch = branches[open_branch_indices.back()];
    open_branch_indices.pop_back();
    closed_branch.end_index = index;
    if (starts_alternative)
      open_branch(text.starts_with("#else") ? Kind::Else : Kind::Elif, closed_branch.condition,
                  index);
  }
  return branches;
}

}  // namespace lanewise::ui
