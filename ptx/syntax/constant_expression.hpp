#pragma once

#include "ptx/module.hpp"
#include "ptx/syntax/lexer.hpp"

namespace lanewise::ptx {

/// Whether a constant expression starts at the next token.
bool is_at_constant(const Lexer& lexer);

/// Evaluates a constant expression to an Integer, Float32 or Float64 operand.
Operand parse_constant(Lexer& lexer);

/// Evaluates a constant expression that must be an integer.
i64 parse_integer(Lexer& lexer);

/// Parses one integer literal, which must not exceed `max_value`.
u64 parse_count(Lexer& lexer, u64 max_value = ~u32{0});

/// The numeric value of a constant operand.
double to_double(const Operand& constant);

}  // namespace lanewise::ptx
