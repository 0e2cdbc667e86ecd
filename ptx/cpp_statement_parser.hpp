#pragma once

#include <string_view>
#include <vector>

#include "ptx/types.hpp"

/// An approximate parser for unpreprocessed C++, sufficient to find where a statement could be
/// inserted. Edits based on it must be validated by a compiler.
namespace lanewise::ptx {

/// Removes and returns the next word or punctuation character of `text`, skipping comments, string
/// and character literals, and preprocessor directives.
std::string_view consume_token(std::string_view& text);

struct Statement {
  /// A Definition is any other construct with a body in braces, such as a function.
  enum class Kind : u8 { Simple, Block, If, Loop, Definition };

  Kind kind = Kind::Simple;
  /// `text` and `condition` point into the source text.
  std::string_view text;
  std::string_view condition;
  std::vector<Statement> children;
};

/// Parses `source`. The root is a Definition that spans the entire file.
Statement parse_statement_tree(std::string_view source);

}  // namespace lanewise::ptx
