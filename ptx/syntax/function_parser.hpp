#pragma once

#include "ptx/module.hpp"
#include "ptx/syntax/declaration_parser.hpp"
#include "ptx/syntax/lexer.hpp"
#include "ptx/syntax/source_map.hpp"

namespace lanewise::ptx {

/// Parses a prototype or a definition, starting at its .entry or .func, and adds it to `module`.
void parse_function(Lexer& lexer, Module& module, ModuleSymbols& symbols, SourceMap& source_map);

}  // namespace lanewise::ptx
