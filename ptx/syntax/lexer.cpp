#include "ptx/syntax/lexer.hpp"

#include <algorithm>
#include <array>
#include <string>

#include <fmt/format.h>

#include "support/input_error.hpp"

namespace lanewise::ptx {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr auto kNameCharacters = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 128; ++c) {
    table[c] = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(static_cast<char>(c)) ||
               c == '_' || c == '$';
  }
  return table;
}();

constexpr bool is_name_character(char c) { return kNameCharacters[static_cast<u8>(c)]; }

/// Formats the part of `line` around `column` with a caret under it. Generated lines can be
/// megabytes long.
std::string quote_with_caret(std::string_view line, std::size_t column) {
  constexpr std::size_t kContext = 80;
  const std::size_t first = column > kContext ? column - kContext : 0;
  std::string excerpt(line.substr(first, 2 * kContext));
  std::ranges::replace_if(excerpt, [](char c) { return static_cast<u8>(c) < ' '; }, ' ');
  return fmt::format("  {}\n  {:>{}}", excerpt, '^', column - first + 1);
}

}  // namespace

Lexer::Lexer(std::string_view text, std::string_view file_name)
    : text_(text), file_name_(file_name) {
  scan_token();
}

Token Lexer::consume() {
  previous_ = current_;
  scan_token();
  return previous_;
}

Token Lexer::expect(std::string_view text) {
  if (!is_at(text)) fail_expected(fmt::format("'{}'", text));
  return consume();
}

Token Lexer::expect(Token::Kind kind, std::string_view description) {
  if (!is_at(kind)) fail_expected(description);
  return consume();
}

std::string_view Lexer::skip_braces() {
  if (!is_at("{")) fail_expected("'{'");
  const std::size_t start = position_;
  for (skip_whitespace(); get_char(position_) != '}'; skip_whitespace()) {
    if (position_ == text_.size()) fail(current_, "this '{' is never closed");
    do {
      ++position_;
    } while (is_name_character(get_char(position_)) || get_char(position_) == ',');
  }
  const std::string_view inside = text_.substr(start, position_ - start);
  scan_token();
  consume();
  return inside;
}

void Lexer::skip_past(std::string_view terminator) {
  while (!is_at(terminator) && !is_at(";") && !is_at(Token::Kind::End)) consume();
  expect(terminator);
}

void Lexer::fail(const Token& token, std::string_view message) const {
  const auto offset = static_cast<std::size_t>(token.text.data() - text_.data());
  const std::size_t start = text_.substr(0, offset).rfind('\n') + 1;
  const std::string_view line = text_.substr(start, text_.find('\n', offset) - start);
  throw InputError(fmt::format("{}:{}:{}: {}\n{}", file_name_, token.line, offset - start + 1,
                               message, quote_with_caret(line, offset - start)));
}

void Lexer::fail_expected(std::string_view description) const {
  const std::string found =
      is_at(Token::Kind::End) ? "the end of the file" : fmt::format("'{:.60}'", current_.text);
  // Report a missing token directly after the previous token, not on a later line.
  Token error_token = current_;
  if (previous_.line != 0 && (is_at(Token::Kind::End) || description == "';'")) {
    error_token = previous_;
    error_token.text.remove_prefix(error_token.text.size());
  }
  fail(error_token, fmt::format("expected {}, found {}", description, found));
}

void Lexer::check_depth(u32 depth) const {
  if (depth > kMaxDepth)
    fail(current_, fmt::format("the nesting depth exceeds the limit of {}", kMaxDepth));
}

Token Lexer::make_token(std::size_t length) const {
  return {.line = line_, .text = text_.substr(position_, length)};
}

void Lexer::advance_to(std::size_t position) {
  line_ += std::ranges::count(text_.substr(position_, position - position_), '\n');
  position_ = position;
}

void Lexer::skip_whitespace() {
  for (;;) {
    const char c = get_char(position_);
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      line_ += c == '\n' ? 1 : 0;
      ++position_;
    } else if (c == '/' && get_char(position_ + 1) == '/') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == '/' && get_char(position_ + 1) == '*') {
      const std::size_t comment_end = text_.find("*/", position_ + 2);
      if (comment_end == std::string_view::npos)
        fail(make_token(2), "this comment is never closed");
      advance_to(comment_end + 2);
    } else {
      return;
    }
  }
}

std::size_t Lexer::find_name_end(std::size_t start, bool allow_dots) const {
  for (std::size_t end = start;;) {
    while (is_name_character(get_char(end))) ++end;
    if (allow_dots && get_char(end) == '.' && is_name_character(get_char(end + 1))) {
      end += 1;
    } else if (get_char(end) == ':' && get_char(end + 1) == ':') {
      end += 2;
    } else {
      return end;
    }
  }
}

std::size_t Lexer::find_number_end() const {
  bool is_decimal = true;
  for (std::size_t end = position_;; ++end) {
    const char c = get_char(end);
    if (is_decimal && (c == 'e' || c == 'E')) {
      if (get_char(end + 1) == '+' || get_char(end + 1) == '-') ++end;
    } else if (c == '.') {
      if (is_name_character(get_char(end + 1)) && !is_digit(get_char(end + 1)) &&
          (get_char(end + 1) | 0x20) != 'e') {
        return end;  // .align 4.b8
      }
    } else if (is_name_character(c)) {
      is_decimal = is_decimal && is_digit(c);
    } else {
      return end;
    }
  }
}

std::size_t Lexer::find_string_end() const {
  for (std::size_t end = position_ + 1; end < text_.size() && text_[end] != '\n'; ++end) {
    if (text_[end] == '"') return end + 1;
    if (text_[end] == '\\') ++end;
  }
  fail(make_token(1), "this string is never closed");
}

std::size_t Lexer::find_symbol_end() const {
  const char c = text_[position_];
  const char next_char = get_char(position_ + 1);
  switch (c) {
    case '<':
    case '>': return position_ + (next_char == c || next_char == '=' ? 2 : 1);
    case '&':
    case '|': return position_ + (next_char == c ? 2 : 1);
    case '=':
    case '!': return position_ + (next_char == '=' ? 2 : 1);
    case '#':
      fail(make_token(1), "PTX has no preprocessor; if this is CUDA C++, name the file .cu");
    default:
      if (c > ' ' && c < 127) return position_ + 1;
      fail(make_token(1), fmt::format("unexpected byte 0x{:02x}", static_cast<u8>(c)));
  }
}

void Lexer::scan_token() {
  using enum Token::Kind;
  skip_whitespace();
  const auto emit_token = [this](Token::Kind kind, std::size_t end) {
    current_ = {kind, line_, {text_.data() + position_, end - position_}};
    position_ = end;
  };

  const char c = get_char(position_);
  const char next_char = get_char(position_ + 1);
  if (position_ == text_.size()) {
    emit_token(End, position_);
  } else if (is_digit(c) || (c == '.' && is_digit(next_char))) {
    emit_token(Number, find_number_end());
  } else if (is_name_character(c) || (c == '%' && is_name_character(next_char))) {
    emit_token(Word, find_name_end(position_ + 1, true));
  } else if (c == '.' && is_name_character(next_char)) {
    emit_token(Directive, find_name_end(position_ + 1, false));
  } else if (c == '"') {
    emit_token(String, find_string_end());
  } else {
    emit_token(Symbol, find_symbol_end());
  }
}

}  // namespace lanewise::ptx
