#pragma once

#include <string_view>

#include "ptx/types.hpp"

namespace lanewise::ptx {

struct Token {
  enum class Kind : u8 {
    Word,       // a name or mnemonic, with its dotted suffixes: %tid.x, ld.shared::cta.u32
    Directive,  // a dot and one name: .reg
    Number,
    String,  // with its quotes
    Symbol,
    End,
  };

  Kind kind = Kind::End;
  u32 line = 0;
  std::string_view text;
};

/// Scans tokens on demand with one token of lookahead, and reports errors at token positions.
class Lexer {
 public:
  /// The maximum nesting depth of braces, parentheses and unary operators.
  static constexpr u32 kMaxDepth = 200;

  /// `text` and `file_name` must outlive the lexer.
  Lexer(std::string_view text, std::string_view file_name);

  const Token& peek() const { return current_; }
  bool is_at(Token::Kind kind) const { return current_.kind == kind; }
  bool is_at(std::string_view text) const { return current_.text == text; }

  Token consume();
  bool accept(std::string_view text) {
    if (!is_at(text)) return false;
    consume();
    return true;
  }
  Token expect(std::string_view text);
  Token expect(Token::Kind kind, std::string_view description);

  /// Skips the braced block that starts at the next token and returns the text between the braces.
  std::string_view skip_braces();
  /// Skips all tokens up to and including `terminator`.
  void skip_past(std::string_view terminator);

  [[noreturn]] void fail(const Token& token, std::string_view message) const;
  [[noreturn]] void fail_expected(std::string_view description) const;
  void check_depth(u32 depth) const;

 private:
  char get_char(std::size_t position) const {
    return position < text_.size() ? text_[position] : '\0';
  }
  Token make_token(std::size_t length) const;
  void advance_to(std::size_t position);
  /// Also skips comments.
  void skip_whitespace();
  std::size_t find_name_end(std::size_t start, bool allow_dots) const;
  std::size_t find_number_end() const;
  std::size_t find_string_end() const;
  std::size_t find_symbol_end() const;
  void scan_token();

  std::string_view text_;
  std::string_view file_name_;
  std::size_t position_ = 0;
  u32 line_ = 1;
  Token previous_;
  Token current_;
};

}  // namespace lanewise::ptx
