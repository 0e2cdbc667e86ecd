#include "ptx/cpp_statement_parser.hpp"

#include <algorithm>
#include <cctype>

namespace lanewise::ptx {
namespace {

constexpr u32 kMaxNestingDepth = 200;

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

/// Removes `text` up to and including `terminator`, or else to the end of the line. A backslash
/// escapes either.
void skip_quoted(std::string_view& text, char terminator) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != terminator && text[end] != '\n')
    end += text[end] == '\\' ? 2 : 1;
  text.remove_prefix(std::min(end + 1, text.size()));
}

class StatementParser {
 public:
  explicit StatementParser(std::string_view source) : remaining_text_(source) { advance(); }

  std::vector<Statement> parse_all() {
    std::vector<Statement> statements;
    while (!next_token_.empty()) statements.push_back(parse_statement(0));
    return statements;
  }

 private:
  void advance() {
    consumed_end_ = next_token_.data() + next_token_.size();
    next_token_ = consume_token(remaining_text_);
  }

  bool accept(std::string_view token) {
    if (next_token_ != token) return false;
    advance();
    return true;
  }

  /// Returns the text between the parentheses.
  std::string_view parse_parenthesized() {
    if (!accept("(")) return {};
    const char* const begin = consumed_end_;
    for (u32 depth = 1; !next_token_.empty(); advance()) {
      depth += static_cast<u32>(next_token_ == "(") - static_cast<u32>(next_token_ == ")");
      if (depth == 0) break;
    }
    const std::string_view inside(begin, next_token_.empty() ? consumed_end_ : next_token_.data());
    accept(")");
    return inside;
  }

  Statement parse_statement(u32 depth) {
    using Kind = Statement::Kind;
    if (depth > kMaxNestingDepth)
      next_token_ = remaining_text_ = remaining_text_.substr(remaining_text_.size());
    if (next_token_.empty()) return {.text = next_token_};
    const char* const begin = next_token_.data();
    Statement statement;
    const auto parse_child = [&] { statement.children.push_back(parse_statement(depth + 1)); };
    if (accept("{")) {
      statement.kind = Kind::Block;
      while (!next_token_.empty() && !accept("}")) parse_child();
    } else if (accept("if")) {
      accept("constexpr");
      statement = {.kind = Kind::If, .condition = parse_parenthesized()};
      parse_child();
      if (accept("else")) parse_child();
    } else if (accept("for") || accept("while")) {
      statement = {.kind = Kind::Loop, .condition = parse_parenthesized()};
      parse_child();
    } else if (accept("do")) {
      statement.kind = Kind::Loop;
      parse_child();
      if (accept("while")) statement.condition = parse_parenthesized();
      accept(";");
    } else {
      parse_simple_or_definition(statement, depth);
    }
    statement.text = {begin, std::max(begin, consumed_end_)};
    return statement;
  }

  void parse_simple_or_definition(Statement& statement, u32 depth) {
    if (accept("}")) return;
    while (!next_token_.empty() && next_token_ != "}" && !accept(";")) {
      if (next_token_ == "(") {
        parse_parenthesized();
      } else if (next_token_ != "{") {
        advance();
      } else {
        statement.kind = Statement::Kind::Definition;
        statement.children.push_back(parse_statement(depth + 1));
        if (next_token_ != ";" && next_token_ != ",") return;
      }
    }
  }

  std::string_view remaining_text_;
  std::string_view next_token_;
  /// The end of the last consumed token.
  const char* consumed_end_ = nullptr;
};

}  // namespace

std::string_view consume_token(std::string_view& text) {
  while (!text.empty()) {
    if (text.starts_with("//") || text.starts_with('#')) {
      skip_quoted(text, '\n');
    } else if (text.starts_with("/*")) {
      text.remove_prefix(std::min(text.find("*/", 2), text.size() - 2) + 2);
    } else if (text.starts_with('"') || text.starts_with('\'')) {
      skip_quoted(text, text[0]);
    } else if (std::isspace(static_cast<unsigned char>(text[0])) != 0) {
      text.remove_prefix(1);
    } else {
      break;
    }
  }
  // An apostrophe in a number is a digit separator, not the start of a character literal.
  const bool is_number = !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0;
  const auto* end = std::ranges::find_if_not(
      text, [&](char c) { return is_word_character(c) || (is_number && c == '\''); });
  const std::string_view token = text.substr(0, std::max<std::ptrdiff_t>(end - text.begin(), 1));
  text.remove_prefix(token.size());
  return token;
}

Statement parse_statement_tree(std::string_view source) {
  return {.kind = Statement::Kind::Definition,
          .text = source,
          .children = StatementParser(source).parse_all()};
}

}  // namespace lanewise::ptx
