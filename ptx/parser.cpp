#include "ptx/parser.hpp"

#include <charconv>
#include <filesystem>
#include <utility>

#include <fmt/format.h>

#include "ptx/debug/declaration_recovery.hpp"
#include "ptx/syntax/constant_expression.hpp"
#include "ptx/syntax/declaration_parser.hpp"
#include "ptx/syntax/function_parser.hpp"
#include "ptx/syntax/lexer.hpp"
#include "ptx/syntax/source_map.hpp"
#include "support/file_io.hpp"
#include "support/input_error.hpp"

namespace lanewise::ptx {
namespace {

using Kind = Operand::Kind;

class ModuleParser {
 public:
  explicit ModuleParser(Module& module) : module_(module), lexer_(*module.text, module.name) {}

  void parse() {
    parse_header();
    while (!lexer_.is_at(Token::Kind::End)) parse_statement();
    source_map_.apply(module_);
    for (const auto& [alias, original] : aliases_) {
      Function copy = module_.functions[original];
      copy.name = module_.functions[alias].name;
      copy.display_name = module_.functions[alias].display_name;
      module_.functions[alias] = std::move(copy);
    }
  }

 private:
  void parse_header() {
    if (!lexer_.accept(".version")) lexer_.fail_expected("'.version', which starts a PTX file");
    lexer_.expect(Token::Kind::Number, "a version number");
    lexer_.expect(".target");
    do {
      const std::string_view target = lexer_.expect(Token::Kind::Word, "a target").text;
      if (target.starts_with("sm_") || target.starts_with("compute_")) {
        const std::string digits(target.substr(target.find('_') + 1));
        std::from_chars(digits.data(), digits.data() + digits.size(), module_.sm_version);
      }
    } while (lexer_.accept(","));
  }

  void parse_statement() {
    if (lexer_.accept(".address_size")) {
      const Token size = lexer_.peek();
      if (const u64 bits = parse_count(lexer_); bits != 64)
        lexer_.fail(size, fmt::format("only .address_size 64 is supported, got {}", bits));
    } else if (lexer_.accept(".file")) {
      source_map_.parse_file(lexer_);
    } else if (lexer_.accept(".section")) {
      const Token name = lexer_.expect(Token::Kind::Directive, "a section name");
      module_.sections.push_back({name.text, lexer_.skip_braces()});
    } else if (lexer_.accept(".pragma")) {
      lexer_.skip_past(";");
    } else if (lexer_.accept(".alias")) {
      const u32 alias = parse_function_name();
      lexer_.expect(",");
      aliases_.emplace_back(alias, parse_function_name());
      lexer_.expect(";");
    } else if (!lexer_.accept(";")) {
      parse_symbol();
    }
  }

  u32 parse_function_name() {
    const auto symbol = symbols_.find(lexer_.peek().text);
    if (symbol == symbols_.end() || symbol->second.kind != Kind::Function) {
      lexer_.fail_expected("a declared function");
    }
    lexer_.consume();
    return symbol->second.index;
  }

  void parse_symbol() {
    const bool is_extern = parse_linkage(lexer_);
    if (lexer_.is_at(".entry") || lexer_.is_at(".func")) {
      parse_function(lexer_, module_, symbols_, source_map_);
      return;
    }
    const Token first = lexer_.peek();
    if (first.kind != Token::Kind::Directive) lexer_.fail_expected("a function or a variable");
    DeclarationSpecifiers specifiers = parse_specifiers(lexer_);
    specifiers.is_extern |= is_extern;
    if (!specifiers.space) lexer_.fail(first, "registers must be declared inside a function");
    do {
      parse_module_variable(specifiers);
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void parse_module_variable(const DeclarationSpecifiers& specifiers) {
    const Token name = lexer_.expect(Token::Kind::Word, "a name");
    const Operand new_symbol{.kind = Kind::ModuleVariable,
                             .index = static_cast<u32>(module_.variables.size())};
    const auto [symbol, is_new] = symbols_.emplace(name.text, new_symbol);
    const Operand existing = symbol->second;

    Variable variable = parse_variable(lexer_, specifiers, name, symbols_);
    if (is_new) {
      module_.variables.push_back(std::move(variable));
    } else if (existing.kind == Kind::ModuleVariable &&
               module_.variables[existing.index].is_extern) {
      module_.variables[existing.index] = std::move(variable);
    } else if (existing.kind != Kind::ModuleVariable || !variable.is_extern) {
      lexer_.fail(name, fmt::format("'{}' is already defined", name.text));
    }
  }

  Module& module_;
  Lexer lexer_;
  ModuleSymbols symbols_;
  SourceMap source_map_;
  std::vector<std::pair<u32, u32>> aliases_;
};

/// Also searches the directory of the PTX file, in case a source file has moved. A file that is not
/// found has empty text.
void read_source_files(Module& module) {
  const std::filesystem::path directory = std::filesystem::path(module.name).parent_path();
  for (SourceFile& file : module.files) {
    if (file.is_library || !file.text.empty()) continue;
    const std::filesystem::path recorded_path = file.path;
    for (const auto& candidate :
         {directory / recorded_path, recorded_path, directory / recorded_path.filename()}) {
      try {
        file.text = read_text(candidate, kMaxSourceBytes);
        break;
      } catch (const InputError&) {
        continue;
      }
    }
  }
}

}  // namespace

Module parse_module(std::string text, std::string file_name) {
  if (text.size() > kMaxFileBytes) {
    throw InputError(fmt::format("{}: the PTX size of {} bytes exceeds the limit of {}", file_name,
                                 text.size(), kMaxFileBytes));
  }
  Module module{.name = std::move(file_name),
                .text = std::make_shared<const std::string>(normalize_text(std::move(text)))};
  ModuleParser(module).parse();
  recover_declarations(module);
  read_source_files(module);
  return module;
}

}  // namespace lanewise::ptx
