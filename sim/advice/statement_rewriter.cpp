#include "sim/advice/statement_rewriter.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

#include "support/parse_unsigned.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

/// `target = target OPERATION operand`, where `operation` is an operator, "min" or "max".
struct UpdateStatement {
  std::string_view target;
  std::string_view operation;
  std::string_view operand;
};

/// Removes `prefix` and the whitespace after it from `text`, if it is there.
bool consume_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = trim_whitespace(text.substr(prefix.size()));
  return true;
}

/// Parses the `value` of a simple assignment: "target + operand" or "max(target, operand)".
std::optional<UpdateStatement> parse_expanded_update(std::string_view target,
                                                     std::string_view value) {
  for (const std::string_view function : {"min", "max"}) {
    std::string_view text = value;
    if (consume_prefix(text, function) && consume_prefix(text, "(") &&
        consume_prefix(text, target) && consume_prefix(text, ",") && text.ends_with(')')) {
      return UpdateStatement{target, function, text.substr(0, text.size() - 1)};
    }
  }
  // An operator of lower precedence would apply to the sum, and not to the operand.
  if (consume_prefix(value, target) && consume_prefix(value, "+") &&
      value.find_first_of("<>=&^|?") == std::string_view::npos) {
    return UpdateStatement{target, "+", value};
  }
  return std::nullopt;
}

std::optional<UpdateStatement> parse_update(std::string_view statement) {
  if (const auto sides = parse_assignment(statement)) {
    const std::string_view left = sides->first.substr(0, sides->first.size() - 1);
    if (left.empty() || !std::string_view("+-&|^").contains(left.back()))
      return parse_expanded_update(trim_whitespace(left), sides->second);
    return UpdateStatement{trim_whitespace(left.substr(0, left.size() - 1)),
                           left.substr(left.size() - 1), sides->second};
  }
  std::string_view target = trim_whitespace(statement.substr(0, statement.rfind(';')));
  for (const std::string_view increment : {"++", "--"}) {
    if (target.ends_with(increment)) {
      target = trim_whitespace(target.substr(0, target.size() - increment.size()));
    } else if (!consume_prefix(target, increment)) {
      continue;
    }
    return UpdateStatement{target, increment.substr(1), "1"};
  }
  return std::nullopt;
}

/// Returns the count in the first `...wait...(COUNT)`, `...wait...<COUNT>` or `...wait... COUNT` of
/// `line`, or an empty string.
std::string_view find_wait_count(std::string_view line) {
  line = line.substr(0, line.find("//"));
  const auto is_name_character = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '_' || character == '.';
  };
  const std::string lowercase_line = to_lower_case(line);
  for (std::size_t position = lowercase_line.find("wait"); position != std::string::npos;
       position = lowercase_line.find("wait", position + 1)) {
    const std::string_view text = trim_whitespace(
        {std::ranges::find_if_not(line.substr(position), is_name_character), line.end()});
    std::string_view count = text.substr(0, text.find_first_not_of("0123456789"));
    if (text.starts_with('(') || text.starts_with('<')) {
      const char closing_bracket = text.front() == '(' ? ')' : '>';
      std::size_t end = 1;
      for (int depth = 1; end < text.size(); ++end) {
        depth += static_cast<int>(text[end] == text.front()) -
                 static_cast<int>(text[end] == closing_bracket);
        if (depth == 0) break;
      }
      count = trim_whitespace(text.substr(1, end - 1));
    }
    if (!count.empty()) return count;
  }
  return {};
}

}  // namespace

std::vector<SourceEdit> propose_atomic_updates(const InsertionPointFinder& source, u32 line) {
  static constexpr auto kAtomicFunctions =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"+", "atomicAdd"},
                                                                    {"-", "atomicSub"},
                                                                    {"&", "atomicAnd"},
                                                                    {"|", "atomicOr"},
                                                                    {"^", "atomicXor"},
                                                                    {"min", "atomicMin"},
                                                                    {"max", "atomicMax"}});
  const std::string_view statement = source.find_simple_statement(line);
  const std::optional<UpdateStatement> update = parse_update(statement);
  if (!update || statement.contains('\n')) return {};

  const std::string address = update->target.starts_with('*')
                                  ? std::string(update->target.substr(1))
                                  : fmt::format("&{}", update->target);
  std::vector<SourceEdit> edits;
  const auto add_edit = [&](std::string_view function, std::string_view operand) {
    edits.push_back(source.make_replacement(
        statement, {fmt::format("{}({}, {});", function, address, operand)}));
    edits.back().summary = fmt::format("use {} on line {}", function, line);
  };
  for (const auto& [operation, function] : kAtomicFunctions) {
    if (operation == update->operation) add_edit(function, update->operand);
  }
  // atomicSub has no floating-point overload.
  if (update->operation == "-") add_edit("atomicAdd", fmt::format("-({})", update->operand));
  return edits;
}

std::vector<SourceEdit> propose_wait_counts(const InsertionPointFinder& source, u32 line) {
  constexpr u32 kMaxDecrement = 3;
  const std::string_view count = find_wait_count(source.get_line_text(line));
  if (count.empty()) return {};
  const std::optional<u32> literal = parse_unsigned<u32>(count);

  // The largest count that is correct keeps the most copies in flight.
  std::vector<std::string> lower_counts;
  for (u32 decrement = 1; decrement <= kMaxDecrement && decrement < literal.value_or(~0U);
       ++decrement) {
    lower_counts.push_back(literal ? fmt::to_string(*literal - decrement)
                                   : fmt::format("{} - {}", count, decrement));
  }
  lower_counts.emplace_back("0");

  std::vector<SourceEdit> edits;
  for (const std::string& lower_count : lower_counts) {
    edits.push_back(source.make_replacement(count, {lower_count}));
    edits.back().summary =
        fmt::format("change the count of the wait on line {} to {}", line, lower_count);
  }
  return edits;
}

}  // namespace lanewise::sim
