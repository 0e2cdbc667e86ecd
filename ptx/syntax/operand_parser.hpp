#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ptx/module.hpp"
#include "ptx/syntax/declaration_parser.hpp"
#include "ptx/syntax/lexer.hpp"
#include "ptx/syntax/symbol_table.hpp"

namespace lanewise::ptx {

/// Parses the operands of one function's instructions and resolves their names.
class OperandParser {
 public:
  OperandParser(Lexer& lexer, Module& module, const ModuleSymbols& symbols, Function& function,
                SymbolTable& scopes)
      : lexer_(lexer), module_(module), symbols_(symbols), function_(function), scopes_(scopes) {}

  /// `opcode` determines the meaning of parentheses and of `array[index]`.
  Operand parse(std::string_view opcode);
  /// Parses the predicate that follows `@`.
  Operand parse_guard();
  /// Parses the labels of a .branchtargets.
  Operand parse_label_list();

 private:
  Operand parse_scalar();
  Operand parse_address();
  Operand parse_compound(Operand::Kind kind, std::string_view terminator);
  Operand parse_array_element(Operand array);
  Operand parse_label();
  Operand make_compound(Operand::Kind kind);
  std::optional<Operand> resolve_name(const Token& name);
  std::optional<Operand> resolve_special_register(std::string_view name);

  Lexer& lexer_;
  Module& module_;
  const ModuleSymbols& symbols_;
  Function& function_;
  SymbolTable& scopes_;
  /// The sub-operands of the compound operand being parsed. They are buffered because resolving a
  /// name may append to Function::sub_operands.
  std::vector<Operand> sub_operands_;
};

}  // namespace lanewise::ptx
