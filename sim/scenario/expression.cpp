#include "sim/scenario/expression.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <charconv>
#include <functional>
#include <numeric>

#include <fmt/format.h>

#include "support/input_error.hpp"

namespace lanewise::sim {
namespace {

constexpr std::size_t kMaxExpressionLength = 1000;
/// Each node is evaluated for this many indices at once, to amortize the cost of dispatch.
constexpr std::size_t kBatchSize = 256;

struct Batch {
  std::array<i64, kBatchSize> values;
  /// The elements that depend on a division by zero. That is an error only if it reaches the root,
  /// so an operand that C would not evaluate may contain one.
  std::bitset<kBatchSize> undefined;
};

// Arithmetic wraps, which is defined only for unsigned types.
i64 add(i64 a, i64 b) { return static_cast<i64>(static_cast<u64>(a) + static_cast<u64>(b)); }
i64 subtract(i64 a, i64 b) { return static_cast<i64>(static_cast<u64>(a) - static_cast<u64>(b)); }
i64 multiply(i64 a, i64 b) { return static_cast<i64>(static_cast<u64>(a) * static_cast<u64>(b)); }
i64 shift_left(i64 a, i64 b) { return a << (b & 63); }
i64 shift_right(i64 a, i64 b) { return a >> (b & 63); }

i64 divide(i64 a, i64 b) { return b == -1 ? subtract(0, a) : a / b; }
i64 modulo(i64 a, i64 b) { return b == -1 ? 0 : a % b; }

template <auto Function>
void apply_to_batch(const Batch& left, const Batch& right, Batch& result, std::size_t count) {
  result.undefined = left.undefined | right.undefined;
  for (std::size_t k = 0; k < count; ++k)
    result.values[k] = Function(left.values[k], right.values[k]);
}

template <auto Function>
void apply_division(const Batch& left, const Batch& right, Batch& result, std::size_t count) {
  result.undefined = left.undefined | right.undefined;
  for (std::size_t k = 0; k < count; ++k) {
    if (right.values[k] == 0) {
      result.undefined.set(k);
    } else {
      result.values[k] = Function(left.values[k], right.values[k]);
    }
  }
}

/// The right operand matters only where the truth value of the left one is not `ShortCircuitValue`.
template <bool ShortCircuitValue>
void apply_logical(const Batch& left, const Batch& right, Batch& result, std::size_t count) {
  for (std::size_t k = 0; k < count; ++k) {
    const Batch& operand = (left.values[k] != 0) == ShortCircuitValue ? left : right;
    result.values[k] = operand.values[k] != 0 ? 1 : 0;
    result.undefined[k] = left.undefined[k] || operand.undefined[k];
  }
}

void apply_conditional(const Batch& condition, const Batch& left, const Batch& right, Batch& result,
                       std::size_t count) {
  for (std::size_t k = 0; k < count; ++k) {
    const Batch& operand = condition.values[k] != 0 ? left : right;
    result.values[k] = operand.values[k];
    result.undefined[k] = condition.undefined[k] || operand.undefined[k];
  }
}

struct BinaryOperator {
  std::string_view spelling;
  int precedence;
  void (*evaluate)(const Batch&, const Batch&, Batch&, std::size_t);
};

// Longer spellings come first, so that the first match is the longest.
constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({
    {"||", 1, apply_logical<true>},
    {"&&", 2, apply_logical<false>},
    {"==", 6, apply_to_batch<std::equal_to<>{}>},
    {"!=", 6, apply_to_batch<std::not_equal_to<>{}>},
    {"<=", 7, apply_to_batch<std::less_equal<>{}>},
    {">=", 7, apply_to_batch<std::greater_equal<>{}>},
    {"<<", 8, apply_to_batch<shift_left>},
    {">>", 8, apply_to_batch<shift_right>},
    {"|", 3, apply_to_batch<std::bit_or<>{}>},
    {"^", 4, apply_to_batch<std::bit_xor<>{}>},
    {"&", 5, apply_to_batch<std::bit_and<>{}>},
    {"<", 7, apply_to_batch<std::less<>{}>},
    {">", 7, apply_to_batch<std::greater<>{}>},
    {"+", 9, apply_to_batch<add>},
    {"-", 9, apply_to_batch<subtract>},
    {"*", 10, apply_to_batch<multiply>},
    {"/", 10, apply_division<divide>},
    {"%", 10, apply_division<modulo>},
});

}  // namespace

// A recursive-descent parser that uses precedence climbing for binary operators.
class Expression::Parser {
 public:
  Parser(std::string_view text, std::vector<Node>& nodes)
      : text_(text), remaining_(text), nodes_(nodes) {}

  void parse() {
    parse_conditional();
    if (!skip_whitespace().empty()) throw_syntax_error("an operator");
  }

 private:
  [[noreturn]] void throw_syntax_error(std::string_view expected) const {
    throw InputError(
        fmt::format("in the expression \"{}\", expected {} at {}", text_, expected,
                    remaining_.empty() ? "the end" : fmt::format("\"{}\"", remaining_)));
  }

  // Returns the remaining input.
  std::string_view skip_whitespace() {
    remaining_.remove_prefix(std::min(remaining_.find_first_not_of(" \t\n"), remaining_.size()));
    return remaining_;
  }

  bool try_consume(std::string_view token) {
    if (!skip_whitespace().starts_with(token)) return false;
    remaining_.remove_prefix(token.size());
    return true;
  }

  u32 emit_node(Node node) {
    nodes_.push_back(node);
    return static_cast<u32>(nodes_.size() - 1);
  }
  u32 emit_constant(i64 value) { return emit_node({.value = value}); }
  u32 emit_binary(std::string_view spelling, u32 left, u32 right) {
    const auto* op = std::ranges::find(kBinaryOperators, spelling, &BinaryOperator::spelling);
    return emit_node({Node::Kind::Binary, op - kBinaryOperators.begin(), left, right});
  }

  u32 parse_conditional() {
    const u32 condition = parse_binary(1);
    if (!try_consume("?")) return condition;
    const u32 left = parse_conditional();
    if (!try_consume(":")) throw_syntax_error("\":\"");
    return emit_node({Node::Kind::Conditional, 0, left, parse_conditional(), condition});
  }

  u32 parse_binary(int min_precedence) {
    u32 left = parse_operand();
    while (true) {
      const auto* next_op = std::ranges::find_if(kBinaryOperators, [&](const BinaryOperator& op) {
        return skip_whitespace().starts_with(op.spelling);
      });
      if (next_op == kBinaryOperators.end() || next_op->precedence < min_precedence) return left;
      try_consume(next_op->spelling);
      left = emit_binary(next_op->spelling, left, parse_binary(next_op->precedence + 1));
    }
  }

  u32 parse_operand() {
    if (try_consume("-")) return emit_binary("*", parse_operand(), emit_constant(-1));
    if (try_consume("~")) return emit_binary("^", parse_operand(), emit_constant(-1));
    if (try_consume("!")) return emit_binary("==", parse_operand(), emit_constant(0));
    if (try_consume("i")) return emit_node({Node::Kind::Index});
    if (try_consume("(")) {
      const u32 inner = parse_conditional();
      if (!try_consume(")")) throw_syntax_error("\")\"");
      return inner;
    }
    const int base = try_consume("0x") || try_consume("0X") ? 16 : 10;
    u64 value = 0;
    const auto [end, error] = std::from_chars(remaining_.begin(), remaining_.end(), value, base);
    if (error != std::errc() || (end != remaining_.end() && *end == '.'))
      throw_syntax_error("an integer or i");
    remaining_ = {end, remaining_.end()};
    return emit_constant(static_cast<i64>(value));
  }

  std::string_view text_;
  std::string_view remaining_;
  std::vector<Node>& nodes_;
};

Expression::Expression(std::string_view text) : text_(text) {
  if (text.size() > kMaxExpressionLength) {
    throw InputError(fmt::format("an expression may have at most {} characters, got {}",
                                 kMaxExpressionLength, text.size()));
  }
  Parser(text, nodes_).parse();
}

void Expression::evaluate(u64 first_index, std::span<i64> values) const {
  std::vector<Batch> batches(nodes_.size());
  for (std::size_t offset = 0; offset < values.size(); offset += kBatchSize) {
    const std::size_t count = std::min(kBatchSize, values.size() - offset);
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      const Node& node = nodes_[index];
      Batch& result = batches[index];
      switch (node.kind) {
        case Node::Kind::Constant:
          if (offset == 0) result.values.fill(node.value);
          break;
        case Node::Kind::Index:
          std::iota(result.values.begin(), result.values.end(),
                    static_cast<i64>(first_index + offset));
          break;
        case Node::Kind::Binary:
          kBinaryOperators[node.value].evaluate(batches[node.left], batches[node.right], result,
                                                count);
          break;
        case Node::Kind::Conditional:
          apply_conditional(batches[node.condition], batches[node.left], batches[node.right],
                            result, count);
          break;
      }
    }
    const Batch& root = batches.back();
    if (root.undefined.any()) {
      for (std::size_t k = 0; k < count; ++k) {
        if (!root.undefined[k]) continue;
        throw InputError(fmt::format("the expression \"{}\" divides by zero at i = {}", text_,
                                     first_index + offset + k));
      }
    }
    std::copy_n(root.values.begin(), count, values.subspan(offset).begin());
  }
}

}  // namespace lanewise::sim
