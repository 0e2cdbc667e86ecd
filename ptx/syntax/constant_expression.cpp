#include "ptx/syntax/constant_expression.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <compare>
#include <limits>

#include <fmt/format.h>

namespace lanewise::ptx {
namespace {

using Kind = Operand::Kind;

/// PTX evaluates integers as .s64 or .u64, and floats as .f64.
struct ConstantValue {
  Kind kind = Kind::Integer;
  u64 bits = 0;
  bool is_unsigned = false;

  bool is_integer() const { return kind == Kind::Integer; }
  Operand to_operand() const { return {.kind = kind, .value = static_cast<i64>(bits)}; }
};

ConstantValue from_double(double value) { return {Kind::Float64, std::bit_cast<u64>(value)}; }
ConstantValue from_bool(bool value) { return {.bits = value ? 1U : 0U}; }

template <class T, class... Format>
T parse_digits(const Lexer& lexer, const Token& token, std::string_view digits, Format... format) {
  T value{};
  const char* first = std::to_address(digits.begin());
  const char* last = std::to_address(digits.end());
  const auto [parsed_end, error] = std::from_chars(first, last, value, format...);
  if (error == std::errc::result_out_of_range) lexer.fail(token, "this number is out of range");
  if (error != std::errc() || parsed_end != last) lexer.fail(token, "malformed number");
  return value;
}

ConstantValue parse_literal(Lexer& lexer) {
  const Token token = lexer.expect(Token::Kind::Number, "a number");
  std::string_view digits = token.text;
  const int prefix = digits.size() > 1 && digits[0] == '0' ? digits[1] | 0x20 : 0;

  if (prefix == 'f' || prefix == 'd') {
    if (digits.size() != (prefix == 'f' ? 10U : 18U)) {
      lexer.fail(token, "0f takes exactly 8 hexadecimal digits, and 0d takes 16");
    }
    return {prefix == 'f' ? Kind::Float32 : Kind::Float64,
            parse_digits<u64>(lexer, token, digits.substr(2), 16)};
  }
  const auto is_float_marker = [](char c) { return c == '.' || c == 'e' || c == 'E'; };
  if (prefix != 'x' && std::ranges::any_of(digits, is_float_marker)) {
    return from_double(parse_digits<double>(lexer, token, digits));
  }

  const bool has_suffix = digits.ends_with('U');
  if (has_suffix) digits.remove_suffix(1);
  int base = prefix == 0 ? 10 : 8;
  if (prefix == 'x' || prefix == 'b') {
    base = prefix == 'x' ? 16 : 2;
    digits.remove_prefix(2);
  }
  const u64 value = parse_digits<u64>(lexer, token, digits, base);
  return {Kind::Integer, value, has_suffix || value > std::numeric_limits<i64>::max()};
}

/// Returns 0 if `token` is not a binary operator.
int get_precedence(const Token& token) {
  struct BinaryOperator {
    std::string_view text;
    int precedence;
  };
  static constexpr auto kOperators = std::to_array<BinaryOperator>({
      {"||", 1},
      {"&&", 2},
      {"|", 3},
      {"^", 4},
      {"&", 5},
      {"==", 6},
      {"!=", 6},
      {"<", 7},
      {">", 7},
      {"<=", 7},
      {">=", 7},
      {"<<", 8},
      {">>", 8},
      {"+", 9},
      {"-", 9},
      {"*", 10},
      {"/", 10},
      {"%", 10},
  });
  if (token.text == "," || token.text == ";" || token.text == "]") return 0;
  const auto* found = std::ranges::find(kOperators, token.text, &BinaryOperator::text);
  return found == kOperators.end() ? 0 : found->precedence;
}

std::optional<bool> evaluate_comparison(std::string_view op, std::partial_ordering order) {
  if (op == "==") return std::is_eq(order);
  if (op == "!=") return std::is_neq(order);
  if (op == "<") return std::is_lt(order);
  if (op == ">") return std::is_gt(order);
  if (op == "<=") return std::is_lteq(order);
  if (op == ">=") return std::is_gteq(order);
  return std::nullopt;
}

ConstantValue apply_float_operator(const Lexer& lexer, const Token& op, double a, double b) {
  if (const auto result = evaluate_comparison(op.text, a <=> b)) return from_bool(*result);
  if (op.text == "+") return from_double(a + b);
  if (op.text == "-") return from_double(a - b);
  if (op.text == "*") return from_double(a * b);
  if (op.text == "/") return from_double(a / b);
  lexer.fail(op, "this operator requires integer operands");
}

ConstantValue apply_integer_operator(const Lexer& lexer, const Token& op, ConstantValue left,
                                     ConstantValue right) {
  const u64 a = left.bits;
  const u64 b = right.bits;
  const auto signed_a = static_cast<i64>(a);
  const auto signed_b = static_cast<i64>(b);
  const bool is_unsigned = left.is_unsigned || right.is_unsigned;
  const auto make_integer = [](u64 bits, bool as_unsigned) {
    return ConstantValue{Kind::Integer, bits, as_unsigned};
  };

  if (const auto result =
          evaluate_comparison(op.text, is_unsigned ? a <=> b : signed_a <=> signed_b)) {
    return from_bool(*result);
  }
  if (op.text == "&&") return from_bool(a != 0 && b != 0);
  if (op.text == "||") return from_bool(a != 0 || b != 0);
  switch (op.text[0]) {
    case '+': return make_integer(a + b, is_unsigned);
    case '-': return make_integer(a - b, is_unsigned);
    case '*': return make_integer(a * b, is_unsigned);
    case '&': return make_integer(a & b, is_unsigned);
    case '|': return make_integer(a | b, is_unsigned);
    case '^': return make_integer(a ^ b, is_unsigned);
    case '<': return make_integer(b < 64 ? a << b : 0, left.is_unsigned);
    case '>':
      if (left.is_unsigned) return make_integer(b < 64 ? a >> b : 0, true);
      return make_integer(signed_a >> std::min<u64>(b, 63), false);
    default: break;
  }
  if (b == 0) lexer.fail(op, "division by zero");
  if (op.text == "%") return make_integer(a % b, false);  // PTX treats both operands as unsigned.
  if (is_unsigned) return make_integer(a / b, true);
  return make_integer(signed_b == -1 ? 0 - a : signed_a / signed_b, false);
}

ConstantValue parse_expression(Lexer& lexer, u32 depth);

ConstantValue parse_unary(Lexer& lexer, u32 depth) {
  lexer.check_depth(depth);
  if (lexer.is_at(Token::Kind::Number)) return parse_literal(lexer);
  if (!is_at_constant(lexer)) lexer.fail_expected("a number");

  const Token op = lexer.consume();
  if (op.text == "WARP_SZ") return {.bits = 32};
  if (op.text == "(") {
    if (!lexer.is_at(".s64") && !lexer.is_at(".u64")) {
      const ConstantValue inner = parse_expression(lexer, depth + 1);
      lexer.expect(")");
      return inner;
    }
    const Token cast = lexer.consume();
    lexer.expect(")");
    const ConstantValue value = parse_unary(lexer, depth + 1);
    if (!value.is_integer()) lexer.fail(cast, "this cast requires an integer operand");
    return {Kind::Integer, value.bits, cast.text == ".u64"};
  }

  const ConstantValue value = parse_unary(lexer, depth + 1);
  if (op.text == "+") return value;
  if (op.text == "-") {
    if (value.is_integer()) return {Kind::Integer, 0 - value.bits, value.is_unsigned};
    return {value.kind, value.bits ^ (u64{1} << (value.kind == Kind::Float32 ? 31 : 63))};
  }
  if (!value.is_integer()) lexer.fail(op, "this operator requires an integer operand");
  return op.text == "!" ? from_bool(value.bits == 0)
                        : ConstantValue{Kind::Integer, ~value.bits, true};
}

// Precedence climbing: consumes the operators whose precedence exceeds `parent_precedence`.
ConstantValue parse_binary(Lexer& lexer, int parent_precedence, u32 depth) {
  ConstantValue left = parse_unary(lexer, depth);
  while (get_precedence(lexer.peek()) > parent_precedence) {
    const Token op = lexer.consume();
    const ConstantValue right = parse_binary(lexer, get_precedence(op), depth + 1);
    left = left.is_integer() && right.is_integer()
               ? apply_integer_operator(lexer, op, left, right)
               : apply_float_operator(lexer, op, to_double(left.to_operand()),
                                      to_double(right.to_operand()));
  }
  return left;
}

ConstantValue parse_expression(Lexer& lexer, u32 depth) {
  const ConstantValue condition = parse_binary(lexer, 0, depth);
  if (!lexer.accept("?")) return condition;
  const ConstantValue if_true = parse_expression(lexer, depth + 1);
  lexer.expect(":");
  const ConstantValue if_false = parse_expression(lexer, depth + 1);
  return condition.bits != 0 ? if_true : if_false;
}

}  // namespace

bool is_at_constant(const Lexer& lexer) {
  return lexer.is_at(Token::Kind::Number) || lexer.is_at("-") || lexer.is_at("+") ||
         lexer.is_at("~") || lexer.is_at("!") || lexer.is_at("(") || lexer.is_at("WARP_SZ");
}

Operand parse_constant(Lexer& lexer) { return parse_expression(lexer, 0).to_operand(); }

i64 parse_integer(Lexer& lexer) {
  const Token first = lexer.peek();
  const Operand constant = parse_constant(lexer);
  if (constant.kind != Kind::Integer) lexer.fail(first, "expected an integer");
  return constant.value;
}

u64 parse_count(Lexer& lexer, u64 max_value) {
  const Token token = lexer.peek();
  const ConstantValue literal = parse_literal(lexer);
  if (!literal.is_integer()) lexer.fail(token, "expected an integer");
  if (literal.bits > max_value)
    lexer.fail(token, fmt::format("expected at most {}, got {}", max_value, literal.bits));
  return literal.bits;
}

double to_double(const Operand& constant) {
  if (constant.kind == Kind::Float64) return std::bit_cast<double>(constant.value);
  if (constant.kind == Kind::Float32) return std::bit_cast<float>(static_cast<u32>(constant.value));
  return static_cast<double>(constant.value);
}

}  // namespace lanewise::ptx
