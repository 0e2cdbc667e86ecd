#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/module.hpp"
#include "ptx/syntax/lexer.hpp"

namespace lanewise::ptx {

/// The variables and functions of a module, by name.
using ModuleSymbols = std::unordered_map<std::string_view, Operand>;

/// The directives that precede the names in a declaration: `.extern .shared .align 16 .b8`.
struct DeclarationSpecifiers {
  /// Empty for `.reg`.
  std::optional<Space> space;
  Type type = Type::B8;
  u32 vector_width = 1;
  /// 0 if unspecified.
  u32 alignment = 0;
  bool is_extern = false;
  bool is_managed = false;
};

/// Consumes any of .visible, .weak, .common and .extern, and returns whether .extern was present.
bool parse_linkage(Lexer& lexer);

DeclarationSpecifiers parse_specifiers(Lexer& lexer);

/// Parses the array extents and the initializer that follow `name`.
Variable parse_variable(Lexer& lexer, const DeclarationSpecifiers& specifiers, const Token& name,
                        const ModuleSymbols& symbols);

}  // namespace lanewise::ptx
