#include "sim/advice/insertion_point_finder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

using ptx::Statement;
using Kind = Statement::Kind;

bool is_blank(std::string_view text) { return ptx::consume_token(text).empty(); }

std::string get_indentation(std::string_view line) {
  return std::string(line.substr(0, line.find_first_not_of(" \t")));
}

}  // namespace

std::optional<std::pair<std::string_view, std::string_view>> parse_assignment(
    std::string_view statement) {
  if (!statement.ends_with(';')) return std::nullopt;
  statement.remove_suffix(1);
  int depth = 0;
  for (std::string_view remaining = statement, token;
       !(token = ptx::consume_token(remaining)).empty();) {
    depth += static_cast<int>(token == "(" || token == "[") -
             static_cast<int>(token == ")" || token == "]");
    if (depth == 0 && token == "=")
      return std::pair(std::string_view(statement.begin(), token.end()),
                       trim_whitespace(remaining));
  }
  return std::nullopt;
}

InsertionPointFinder::InsertionPointFinder(std::string_view source)
    : source_(source), outline_(ptx::parse_statement_tree(source)), line_starts_{source.data()} {
  for (const char& character : source) {
    if (character == '\n') line_starts_.push_back(&character + 1);
  }
}

u32 InsertionPointFinder::get_line_number(const char* position) const {
  return static_cast<u32>(std::ranges::upper_bound(line_starts_, position) - line_starts_.begin());
}

std::string_view InsertionPointFinder::get_line_text(u32 line) const {
  return {line_starts_[line - 1],
          line < line_starts_.size() ? line_starts_[line] - 1 : source_.end()};
}

InsertionPointFinder::StatementPath InsertionPointFinder::find_statement_path(
    u32 line, bool prefers_last) const {
  StatementPath path = {&outline_};
  while (true) {
    const Statement* inner = nullptr;
    for (const Statement& child : path.back()->children) {
      const bool contains_line = !child.text.empty() &&
                                 get_line_number(child.text.begin()) <= line &&
                                 line <= get_line_number(&child.text.back());
      if (contains_line && (prefers_last || inner == nullptr)) inner = &child;
    }
    if (inner == nullptr) return path;
    path.push_back(inner);
  }
}

std::string_view InsertionPointFinder::find_simple_statement(u32 line) const {
  const Statement& statement = *find_statement_path(line, true).back();
  return statement.kind == Kind::Simple ? statement.text : std::string_view();
}

SourceEdit InsertionPointFinder::make_replacement(
    std::string_view old_text, const std::vector<std::string>& statements) const {
  SourceEdit edit{.line = get_line_number(old_text.begin())};
  const u32 last_line = get_line_number(old_text.end());
  for (u32 line = edit.line; line <= last_line; ++line)
    edit.removed_lines.emplace_back(get_line_text(line));
  const std::string indent = get_indentation(get_line_text(edit.line));
  for (const std::string& statement : statements) {
    edit.added_lines.push_back(
        (edit.added_lines.empty() ? std::string(get_line_text(edit.line).begin(), old_text.begin())
                                  : indent) +
        statement);
  }
  edit.added_lines.back().append(old_text.end(), get_line_text(last_line).end());
  return edit;
}

SourceEdit InsertionPointFinder::make_insertion(const Statement& anchor, bool is_after,
                                                std::string_view call) const {
  const std::string statement = fmt::format("{};", call);
  const char* const position = is_after ? anchor.text.end() : anchor.text.begin();
  u32 line = get_line_number(position);
  const std::string_view text = get_line_text(line);
  SourceEdit edit;
  if (!is_blank(is_after ? std::string_view(position, text.end())
                         : std::string_view(text.begin(), position))) {
    edit = make_replacement({position, position}, {is_after ? " " + statement : statement + " "});
    edit.summary = fmt::format("put {} into line {}", call, line);
    return edit;
  }
  // A pragma belongs to the loop below it.
  while (!is_after && line > 1 && trim_whitespace(get_line_text(line - 1)).starts_with("#pragma"))
    --line;
  return {.line = is_after ? line + 1 : line,
          .added_lines = {get_indentation(get_line_text(get_line_number(anchor.text.begin()))) +
                          statement},
          .summary = fmt::format("put {} {} line {}", call, is_after ? "after" : "before", line)};
}

std::vector<SourceEdit> InsertionPointFinder::find_insertions(u32 earlier_line, u32 later_line,
                                                              std::string_view call,
                                                              bool prefers_later) const {
  const StatementPath earlier_path = find_statement_path(earlier_line, false);
  const StatementPath later_path = find_statement_path(later_line, true);
  // The innermost Definition that contains a statement is the function.
  std::size_t body_depth = earlier_path.size();
  while (body_depth > 1 && earlier_path[body_depth - 2]->kind != Kind::Definition) --body_depth;
  std::size_t common_depth =
      std::ranges::mismatch(earlier_path, later_path).in1 - earlier_path.begin();
  if (common_depth < body_depth) return {};
  // If `later_line` is not below `earlier_line`, the later access is in the next iteration of a
  // loop, so the paths separate in the loop's body.
  for (std::size_t level = common_depth;
       !prefers_later && later_line <= earlier_line && level-- > body_depth;) {
    if (earlier_path[level]->kind != Kind::Loop) continue;
    common_depth = std::min(common_depth, level + 2);
    break;
  }

  std::vector<SourceEdit> edits;
  const auto add_insertion = [&](std::size_t level, bool is_after) {
    const StatementPath& path = is_after ? earlier_path : later_path;
    if (level >= path.size() || path[level - 1]->kind != Kind::Block) return;
    // A call after the function's last statement, or before its first, orders nothing.
    const std::vector<Statement>& siblings = path[level - 1]->children;
    if (level == body_depth && path[level] == (is_after ? &siblings.back() : &siblings.front()))
      return;
    SourceEdit edit = make_insertion(*path[level], is_after, call);
    const auto is_duplicate = [&](const SourceEdit& other) {
      return other.line == edit.line && other.added_lines == edit.added_lines;
    };
    if (std::ranges::none_of(edits, is_duplicate)) edits.push_back(std::move(edit));
  };
  if (earlier_line == later_line && earlier_path.back() != later_path.back())
    add_insertion(common_depth, false);
  // First the level at which the two paths separate; then outer levels, which more threads reach;
  // then inner levels.
  for (std::size_t level = common_depth; level >= body_depth; --level) {
    add_insertion(level, !prefers_later);
    if (prefers_later) add_insertion(level, true);
  }
  for (std::size_t level = common_depth + 1;
       level < std::max(earlier_path.size(), later_path.size()); ++level) {
    add_insertion(level, !prefers_later);
    add_insertion(level, prefers_later);
  }
  for (std::size_t level = common_depth; level >= body_depth; --level) add_insertion(level, false);
  return edits;
}

std::optional<SourceEdit> InsertionPointFinder::split_assignment(u32 line, std::string_view call,
                                                                 bool is_outside_guard) const {
  StatementPath path = find_statement_path(line, true);
  const auto sides =
      path.back()->kind == Kind::Simple ? parse_assignment(path.back()->text) : std::nullopt;
  if (!sides || path.size() < 4) return std::nullopt;
  std::string name = "incoming";
  if (source_.contains(name)) name = "incoming_value";
  std::string read(sides->second);
  std::string write = fmt::format("{} {};", sides->first, name);
  if (is_outside_guard) {
    path.pop_back();
    if (path.back()->kind == Kind::Block && path.back()->children.size() == 1) path.pop_back();
    if (path.back()->kind != Kind::If || path.back()->children.size() != 1) return std::nullopt;
    read = fmt::format("({}) ? {} : 0", path.back()->condition, read);
    write = fmt::format("if ({}) {}", path.back()->condition, write);
  }
  std::vector<std::string> statements = {fmt::format("const auto {} = {};", name, read),
                                         fmt::format("{};", call), write, fmt::format("{};", call)};
  const Statement& parent = *path[path.size() - 2];
  if (parent.kind != Kind::Block || parent.children.size() > 2) {
    for (std::string& statement : statements) statement.insert(0, "  ");
    statements.insert(statements.begin(), "{");
    statements.emplace_back("}");
  }
  SourceEdit edit = make_replacement(path.back()->text, statements);
  edit.summary =
      fmt::format("split line {} into a read and a write, with {} after each", line, call);
  return edit;
}

}  // namespace lanewise::sim
