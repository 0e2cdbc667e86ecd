#include "ptx/syntax/declaration_parser.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include <fmt/format.h>

#include "ptx/symbol_names.hpp"
#include "ptx/syntax/constant_expression.hpp"

namespace lanewise::ptx {
namespace {

constexpr u64 kMaxVariableBytes = u64{1} << 36;
constexpr u64 kMaxInitializerBytes = u64{1} << 28;

std::optional<Space> parse_space_directive(std::string_view directive) {
  const auto space = parse_space(directive.substr(1, directive.find("::") - 1));
  return space == Space::Generic ? std::nullopt : space;
}

bool is_at_handle_type(const Lexer& lexer) {
  return lexer.is_at(".texref") || lexer.is_at(".surfref") || lexer.is_at(".samplerref");
}

u32 parse_alignment(Lexer& lexer) {
  const Token token = lexer.peek();
  const u64 alignment = parse_count(lexer, 1 << 24);
  if (!std::has_single_bit(alignment))
    lexer.fail(token, fmt::format(".align must be a power of two, got {}", alignment));
  return static_cast<u32>(alignment);
}

/// `.ptr .global .align 16` describes what a parameter points to, not the parameter.
void skip_pointer_attributes(Lexer& lexer) {
  if (lexer.is_at(Token::Kind::Directive) && parse_space_directive(lexer.peek().text))
    lexer.consume();
  if (lexer.accept(".align")) parse_alignment(lexer);
}

bool parse_managed_attribute(Lexer& lexer) {
  bool is_managed = false;
  lexer.expect("(");
  do {
    is_managed |= lexer.expect(Token::Kind::Directive, "an attribute").text == ".managed";
    if (lexer.accept("(")) lexer.skip_past(")");
  } while (lexer.accept(","));
  lexer.expect(")");
  return is_managed;
}

/// Parses an initializer into a variable's initial bytes and relocations.
class InitializerParser {
 public:
  InitializerParser(Lexer& lexer, const ModuleSymbols& symbols, Variable& variable)
      : lexer_(lexer),
        symbols_(symbols),
        variable_(variable),
        element_size_(get_type_size(variable.type)) {}

  /// Parses the value of an array with `extents`, stored at `offset`. Returns the number of bytes
  /// that it spans.
  u64 parse(std::span<const u64> extents, u64 offset) {
    if (extents.empty()) {
      parse_scalar(offset);
      return element_size_;
    }
    u64 stride = element_size_;
    for (const u64 extent : extents.subspan(1)) stride *= extent;

    u64 count = 0;
    lexer_.expect("{");
    while (!lexer_.is_at("}")) {
      if (extents[0] != 0 && count == extents[0]) {
        lexer_.fail(lexer_.peek(),
                    fmt::format("too many initializers for an array of size {}", extents[0]));
      }
      parse(extents.subspan(1), offset + (count++ * stride));
      if (!lexer_.accept(",")) break;
    }
    lexer_.expect("}");
    return count * stride;
  }

 private:
  void parse_scalar(u64 offset) {
    const Token first = lexer_.peek();
    if (offset + element_size_ > kMaxInitializerBytes) {
      lexer_.fail(first, fmt::format("the initializer size of {} bytes exceeds the limit of {}",
                                     offset + element_size_, kMaxInitializerBytes));
    }
    if (!is_at_constant(lexer_)) {
      parse_relocation({.offset = offset, .size = static_cast<u8>(std::min(element_size_, 8U))});
      return;
    }
    const Operand constant = parse_constant(lexer_);
    if (!lexer_.accept("(")) {
      store_element(offset, encode_constant(constant, first));
      return;
    }

    const auto mask = static_cast<u64>(constant.value);
    const int shift = std::countr_zero(mask);
    if (shift % 8 != 0 || mask == 0 || mask >> shift != 0xFF) {
      lexer_.fail(first, fmt::format("a mask must select exactly one byte, got {:#x}", mask));
    }
    if (is_at_constant(lexer_)) {
      store_element(offset, (static_cast<u64>(parse_integer(lexer_)) & mask) >> shift);
    } else {
      parse_relocation({.offset = offset, .first_byte = static_cast<u8>(shift / 8), .size = 1});
    }
    lexer_.expect(")");
  }

  u64 encode_constant(const Operand& constant, const Token& token) const {
    const bool is_integer = constant.kind == Operand::Kind::Integer;
    if (is_integer && !is_float(variable_.type)) return constant.value;
    if (element_size_ == (constant.kind == Operand::Kind::Float32 ? 4 : 8) && !is_integer) {
      return constant.value;
    }
    if (element_size_ == 4) return std::bit_cast<u32>(static_cast<float>(to_double(constant)));
    if (element_size_ == 8) return std::bit_cast<u64>(to_double(constant));
    lexer_.fail(token,
                fmt::format("this constant cannot initialize a .{}", get_name(variable_.type)));
  }

  void store_element(u64 offset, u64 bits) {
    variable_.initial_bytes.resize(offset + element_size_);
    std::memcpy(variable_.initial_bytes.data() + offset, &bits, std::min(element_size_, 8U));
  }

  void parse_relocation(Relocation relocation) {
    Token name = lexer_.expect(Token::Kind::Word, "a value");
    relocation.is_generic = name.text == "generic" && lexer_.accept("(");
    if (relocation.is_generic) {
      name = lexer_.expect(Token::Kind::Word, "a variable");
      lexer_.expect(")");
    }
    const auto symbol = symbols_.find(name.text);
    if (symbol == symbols_.end()) lexer_.fail(name, fmt::format("'{}' is not declared", name.text));
    relocation.target = symbol->second;
    if (lexer_.is_at("+") || lexer_.is_at("-")) relocation.target.value = parse_integer(lexer_);
    variable_.relocations.push_back(relocation);
  }

  Lexer& lexer_;
  const ModuleSymbols& symbols_;
  Variable& variable_;
  u32 element_size_;
};

/// Builds a declaration from the PTX alone, without debug information. Compilers emit every
/// aggregate as an array of .b8, so such an array gets no type.
Declaration make_default_declaration(const Variable& variable, std::span<const u64> extents) {
  Declaration declaration{.name = demangle_variable_name(variable.name)};
  if (variable.type == Type::B8 && !extents.empty()) return declaration;
  declaration.type_name = get_name(variable.type);
  declaration.scalar_type = variable.type;
  declaration.element_size = get_type_size(variable.type);
  for (const u64 extent : extents) declaration.extents.push_back(static_cast<u32>(extent));
  return declaration;
}

}  // namespace

bool parse_linkage(Lexer& lexer) {
  bool is_extern = false;
  while (lexer.is_at(".visible") || lexer.is_at(".weak") || lexer.is_at(".common") ||
         lexer.is_at(".extern")) {
    is_extern |= lexer.consume().text == ".extern";
  }
  return is_extern;
}

DeclarationSpecifiers parse_specifiers(Lexer& lexer) {
  const Token first = lexer.peek();
  DeclarationSpecifiers specifiers{.is_extern = parse_linkage(lexer)};
  bool is_register = false;
  std::optional<Type> type;

  while (lexer.is_at(Token::Kind::Directive)) {
    const bool is_handle = is_at_handle_type(lexer);
    const Token token = lexer.consume();
    const std::string_view word = token.text.substr(1);
    if (word == "reg") {
      is_register = true;
    } else if (word == "align") {
      specifiers.alignment = parse_alignment(lexer);
    } else if (word == "v2" || word == "v4" || word == "v8") {
      specifiers.vector_width = word[1] - '0';
    } else if (word == "ptr") {
      skip_pointer_attributes(lexer);
    } else if (word == "attribute") {
      specifiers.is_managed |= parse_managed_attribute(lexer);
    } else if (const auto space = parse_space_directive(token.text)) {
      specifiers.space = space;
    } else if (const auto named_type = is_handle ? Type::B64 : parse_type(word)) {
      if (type) lexer.fail(token, "a declaration has only one type");
      type = named_type;
    } else {
      lexer.fail(token,
                 fmt::format("'{}' is not a type, a state space or an attribute", token.text));
    }
    specifiers.is_extern |= parse_linkage(lexer);
  }

  if (is_register == specifiers.space.has_value()) {
    lexer.fail(first, "a declaration needs one state space, such as .reg or .shared");
  }
  if (!type) lexer.fail_expected("a type");
  if (!is_register && get_type_size(*type) == 0) {
    lexer.fail(first, fmt::format("a .{} cannot be stored in memory", get_name(*type)));
  }
  specifiers.type = *type;
  return specifiers;
}

Variable parse_variable(Lexer& lexer, const DeclarationSpecifiers& specifiers, const Token& name,
                        const ModuleSymbols& symbols) {
  const u32 element_size = get_type_size(specifiers.type) * specifiers.vector_width;
  Variable variable{.name = name.text,
                    .space = *specifiers.space,
                    .type = specifiers.type,
                    .size = element_size,
                    .alignment = specifiers.alignment != 0 ? specifiers.alignment : element_size,
                    .is_extern = specifiers.is_extern,
                    .is_managed = specifiers.is_managed};

  std::vector<u64> extents;
  while (lexer.accept("[")) {
    lexer.check_depth(static_cast<u32>(extents.size()));
    const Token token = lexer.peek();
    const auto extent = static_cast<u64>(lexer.is_at("]") ? 0 : parse_integer(lexer));
    if (extent == 0 && !extents.empty())
      lexer.fail(token, "only the first array extent may be omitted");
    if (extent > kMaxVariableBytes / variable.size) {
      lexer.fail(token,
                 fmt::format("with extent {}, the size of '{}' exceeds the limit of {} bytes",
                             extent, name.text, kMaxVariableBytes));
    }
    variable.size *= std::max<u64>(extent, 1);
    extents.push_back(extent);
    lexer.expect("]");
  }
  if (specifiers.vector_width > 1) extents.push_back(specifiers.vector_width);
  const bool is_unsized = !extents.empty() && extents[0] == 0;
  if (is_unsized) variable.size = 0;

  if (lexer.is_at("=")) {
    if (variable.space != Space::Global && variable.space != Space::Const) {
      lexer.fail(lexer.peek(), "only .global and .const variables can be initialized");
    }
    lexer.consume();
    const u64 initializer_bytes = InitializerParser(lexer, symbols, variable).parse(extents, 0);
    if (is_unsized) variable.size = initializer_bytes;
  }
  variable.declaration = make_default_declaration(variable, extents);
  return variable;
}

}  // namespace lanewise::ptx
