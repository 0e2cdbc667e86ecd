#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/integer_types.hpp"

namespace lanewise::sim {

/// A C expression over 64-bit integers and the index `i`, such as "i * 13 % 29".
class Expression {
 public:
  /// Parses `text`. Throws InputError on a syntax error.
  explicit Expression(std::string_view text);

  /// Fills `values` with the results for i = `first_index`, `first_index` + 1 and so on. Throws
  /// InputError on a division by zero, unless `?:`, `&&` or `||` skips it.
  void evaluate(u64 first_index, std::span<i64> values) const;

 private:
  class Parser;

  struct Node {
    enum class Kind : u8 { Constant, Index, Binary, Conditional };

    Kind kind = Kind::Constant;
    /// The value of a Constant node, or the index into `kBinaryOperators` of a Binary node.
    i64 value = 0;
    /// Indices into `nodes_`. A Conditional node yields `left` where `condition` is nonzero, and
    /// `right` elsewhere.
    u32 left = 0;
    u32 right = 0;
    u32 condition = 0;
  };

  std::string text_;
  /// In topological order: operands precede their users, so the last node is the root.
  std::vector<Node> nodes_;
};

}  // namespace lanewise::sim
