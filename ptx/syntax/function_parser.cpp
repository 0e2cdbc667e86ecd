#include "ptx/syntax/function_parser.hpp"

#include <fmt/format.h>

#include "ptx/mnemonic.hpp"
#include "ptx/symbol_names.hpp"
#include "ptx/syntax/constant_expression.hpp"
#include "ptx/syntax/operand_parser.hpp"
#include "ptx/syntax/symbol_table.hpp"

namespace lanewise::ptx {
namespace {

using Kind = Operand::Kind;

constexpr u64 kMaxRegistersInRange = 1 << 22;

class FunctionParser {
 public:
  FunctionParser(Lexer& lexer, Module& module, ModuleSymbols& symbols, SourceMap& source_map)
      : lexer_(lexer),
        module_(module),
        symbols_(symbols),
        source_map_(source_map),
        scopes_(lexer, function_),
        operand_parser_(lexer, module, symbols, function_, scopes_) {}

  void parse() {
    const Token name = parse_signature();
    parse_tuning_directives();
    const u32 index = declare_function(name);
    if (lexer_.is_at("{")) {
      if (module_.functions[index].has_body) {
        lexer_.fail(name, fmt::format("'{}' is already defined", name.text));
      }
      source_map_.begin_function(index);
      parse_body();
    } else if (!lexer_.accept(";") && !lexer_.is_at(Token::Kind::Directive)) {
      lexer_.fail_expected("'{' or ';'");
    }
    scopes_.pop_scope();
    if (!module_.functions[index].has_body) module_.functions[index] = std::move(function_);
  }

 private:
  Token parse_signature() {
    function_.is_kernel = lexer_.consume().text == ".entry";
    if (lexer_.accept(".attribute")) {
      lexer_.skip_past(")");
      lexer_.accept(")");
    }
    if (!function_.is_kernel) function_.results = parse_formals();
    const Token name = lexer_.expect(Token::Kind::Word, "a function name");
    function_.name = name.text;
    function_.display_name = demangle_function_name(name.text);
    function_.parameters = parse_formals();
    return name;
  }

  std::vector<Operand> parse_formals() {
    std::vector<Operand> formals;
    if (!lexer_.accept("(") || lexer_.accept(")")) return formals;
    do {
      if (!lexer_.is_at(Token::Kind::Directive)) lexer_.fail_expected("a parameter");
      const Token name = parse_declarator(parse_specifiers(lexer_));
      const auto formal = scopes_.find(name.text);
      if (!formal) lexer_.fail(name, "a parameter cannot be a range of registers");
      formals.push_back(*formal);
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return formals;
  }

  std::array<u32, 3> parse_dimensions() {
    std::array<u32, 3> dimensions{1, 1, 1};
    for (u32& dimension : dimensions) {
      dimension = static_cast<u32>(parse_count(lexer_));
      if (!lexer_.accept(",")) break;
    }
    return dimensions;
  }

  void parse_tuning_directives() {
    for (;;) {
      if (lexer_.accept(".maxntid")) {
        function_.max_block_dim = parse_dimensions();
      } else if (lexer_.accept(".reqntid")) {
        function_.required_block_dim = parse_dimensions();
      } else if (lexer_.accept(".reqnctapercluster")) {
        function_.required_cluster_dim = parse_dimensions();
      } else if (lexer_.accept(".pragma")) {
        lexer_.skip_past(";");
      } else if (lexer_.accept(".minnctapersm") || lexer_.accept(".maxnctapersm") ||
                 lexer_.accept(".maxnreg") || lexer_.accept(".maxclusterrank") ||
                 lexer_.accept(".abi_preserve") || lexer_.accept(".abi_preserve_control")) {
        parse_count(lexer_);
      } else if (!lexer_.accept(".noreturn") && !lexer_.accept(".explicitcluster")) {
        return;
      }
    }
  }

  /// Called before the body is parsed, because the function may be recursive.
  u32 declare_function(const Token& name) {
    const Operand new_symbol{.kind = Kind::Function,
                             .index = static_cast<u32>(module_.functions.size())};
    const auto [symbol, is_new] = symbols_.emplace(name.text, new_symbol);
    if (is_new) module_.functions.emplace_back();
    if (symbol->second.kind != Kind::Function) {
      lexer_.fail(name, fmt::format("'{}' is already a variable", name.text));
    }
    return symbol->second.index;
  }

  void parse_body() {
    function_.has_body = true;
    const Token open_brace = lexer_.peek();
    u32 depth = 0;
    do {
      if (lexer_.is_at(Token::Kind::Word) || lexer_.is_at("@")) {
        parse_label_or_instruction();
      } else if (lexer_.is_at(Token::Kind::Directive)) {
        parse_directive();
      } else if (lexer_.is_at("{")) {
        scopes_.push_scope();
        lexer_.consume();
        ++depth;
      } else if (lexer_.accept("}")) {
        scopes_.pop_scope();
        --depth;
      } else if (lexer_.is_at(Token::Kind::End)) {
        lexer_.fail(open_brace, "this '{' is never closed");
      } else if (!lexer_.accept(";")) {
        lexer_.fail_expected("an instruction");
      }
    } while (depth > 0);
  }

  void parse_directive() {
    if (lexer_.accept(".loc")) {
      source_map_.parse_loc(lexer_);
    } else if (lexer_.accept(".file")) {
      source_map_.parse_file(lexer_);
    } else if (lexer_.accept(".pragma")) {
      lexer_.skip_past(";");
    } else {
      const DeclarationSpecifiers specifiers = parse_specifiers(lexer_);
      do {
        parse_declarator(specifiers);
      } while (lexer_.accept(","));
      lexer_.expect(";");
    }
  }

  Token parse_declarator(const DeclarationSpecifiers& specifiers) {
    const Token name = lexer_.expect(Token::Kind::Word, "a name");
    if (specifiers.space) {
      scopes_.declare_variable(name, static_cast<u32>(function_.variables.size()));
      function_.variables.push_back(parse_variable(lexer_, specifiers, name, symbols_));
    } else if (lexer_.accept("<")) {
      const auto count = static_cast<u32>(parse_count(lexer_, kMaxRegistersInRange));
      lexer_.expect(">");
      scopes_.declare_register_range(name, count, specifiers.type, specifiers.vector_width);
    } else {
      scopes_.declare_register(name, specifiers.type, specifiers.vector_width);
    }
    return name;
  }

  Operand parse_label_target() {
    if (lexer_.accept(".branchtargets")) {
      const Operand labels = operand_parser_.parse_label_list();
      lexer_.expect(";");
      return labels;
    }
    if (lexer_.accept(".callprototype") || lexer_.accept(".calltargets")) {
      lexer_.skip_past(";");
      return {.kind = Kind::Opaque};
    }
    return {.kind = Kind::Label, .index = static_cast<u32>(function_.instructions.size())};
  }

  /// Appends to `prefix` any further modifiers, which may be separated by whitespace.
  std::string_view parse_mnemonic(std::string_view prefix) {
    if (!lexer_.is_at(Token::Kind::Directive)) return prefix;
    std::string joined(prefix);
    while (lexer_.is_at(Token::Kind::Directive)) joined += lexer_.consume().text;
    return *module_.synthesized_names.emplace_back(
        std::make_shared<std::string>(std::move(joined)));
  }

  void parse_label_or_instruction() {
    const Token first = lexer_.peek();
    const Operand guard = lexer_.accept("@") ? operand_parser_.parse_guard() : Operand{};
    const Token word = lexer_.expect(Token::Kind::Word, "an instruction");
    if (guard.kind == Kind::Sink && lexer_.accept(":")) {
      scopes_.define_label(word, parse_label_target());
      return;
    }

    const std::string_view mnemonic = parse_mnemonic(word.text);
    const std::string_view opcode = extract_opcode(mnemonic);
    const auto first_operand = static_cast<u32>(function_.operands.size());
    if (!lexer_.is_at(";") && !lexer_.is_at("}")) {
      do {
        function_.operands.push_back(operand_parser_.parse(opcode));
      } while (lexer_.accept(","));
    }
    const Token last = lexer_.expect(";");

    function_.instructions.push_back(
        {.mnemonic = mnemonic,
         .text = {first.text.begin(), last.text.end()},
         .guard = guard,
         .first_operand = first_operand,
         .operand_count = static_cast<u32>(function_.operands.size()) - first_operand,
         .ptx_line = first.line});
    source_map_.add_instruction();
  }

  Lexer& lexer_;
  Module& module_;
  ModuleSymbols& symbols_;
  SourceMap& source_map_;
  Function function_;
  SymbolTable scopes_;
  OperandParser operand_parser_;
};

}  // namespace

void parse_function(Lexer& lexer, Module& module, ModuleSymbols& symbols, SourceMap& source_map) {
  FunctionParser(lexer, module, symbols, source_map).parse();
}

}  // namespace lanewise::ptx
