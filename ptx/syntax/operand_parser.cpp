#include "ptx/syntax/operand_parser.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "ptx/syntax/constant_expression.hpp"

namespace lanewise::ptx {
namespace {

using Kind = Operand::Kind;

// Base names, without the component suffix and without trailing digits and underscores.
constexpr auto kSpecialRegisters = std::to_array<std::string_view>({"tid",
                                                                    "ntid",
                                                                    "ctaid",
                                                                    "nctaid",
                                                                    "laneid",
                                                                    "warpid",
                                                                    "nwarpid",
                                                                    "smid",
                                                                    "nsmid",
                                                                    "gridid",
                                                                    "is_explicit_cluster",
                                                                    "clusterid",
                                                                    "nclusterid",
                                                                    "cluster_ctaid",
                                                                    "cluster_nctaid",
                                                                    "cluster_ctarank",
                                                                    "cluster_nctarank",
                                                                    "lanemask_eq",
                                                                    "lanemask_le",
                                                                    "lanemask_lt",
                                                                    "lanemask_ge",
                                                                    "lanemask_gt",
                                                                    "clock",
                                                                    "clock_hi",
                                                                    "pm",
                                                                    "envreg",
                                                                    "globaltimer",
                                                                    "globaltimer_lo",
                                                                    "globaltimer_hi",
                                                                    "reserved_smem_offset",
                                                                    "reserved_smem_offset_begin",
                                                                    "reserved_smem_offset_end",
                                                                    "reserved_smem_offset_cap",
                                                                    "total_smem_size",
                                                                    "aggr_smem_size",
                                                                    "dynamic_smem_size",
                                                                    "current_graph_exec"});

bool is_variable(const Operand& operand) {
  return operand.kind == Kind::ModuleVariable || operand.kind == Kind::LocalVariable;
}

}  // namespace

Operand OperandParser::parse(std::string_view opcode) {
  if (opcode == "bra") return parse_label();
  if (lexer_.accept("[")) return parse_address();
  if (opcode == "call" && lexer_.accept("(")) return parse_compound(Kind::List, ")");
  if (opcode == "vmad" && lexer_.accept("-")) {
    parse_scalar();
    return {.kind = Kind::Opaque};
  }

  Operand operand = lexer_.accept("{") ? parse_compound(Kind::Vector, "}") : parse_scalar();
  if (is_variable(operand) && lexer_.accept("[")) {
    operand = parse_array_element(operand);
    operand.is_address = opcode != "mov" && opcode != "cvta";
  }
  if (!lexer_.accept("|")) return operand;
  sub_operands_ = {operand, parse_scalar()};
  return make_compound(Kind::Pair);
}

Operand OperandParser::parse_guard() {
  const Token first = lexer_.peek();
  const Operand guard = parse_scalar();
  if (guard.kind != Kind::Register || function_.registers[guard.index].type != Type::Pred) {
    lexer_.fail(first, "a guard must be a declared .pred register");
  }
  return guard;
}

Operand OperandParser::parse_label_list() {
  sub_operands_.clear();
  do {
    sub_operands_.push_back(parse_label());
  } while (lexer_.accept(","));
  return make_compound(Kind::List);
}

Operand OperandParser::parse_scalar() {
  const bool is_negated = lexer_.accept("!");
  if (is_at_constant(lexer_)) {
    if (!is_negated) return parse_constant(lexer_);
    return {.kind = Kind::Integer, .value = parse_integer(lexer_) == 0 ? 1 : 0};
  }

  const Token name = lexer_.expect(Token::Kind::Word, "an operand");
  if (name.text == "_") return {};
  const std::optional<Operand> resolved = resolve_name(name);
  if (!resolved) return scopes_.use_label(name);

  Operand operand = *resolved;
  operand.is_negated = is_negated;
  if (is_variable(operand) && (lexer_.is_at("+") || lexer_.is_at("-"))) {
    operand.value = parse_integer(lexer_);
  }
  return operand;
}

Operand OperandParser::parse_address() {
  const Token first = lexer_.peek();
  Operand address = parse_scalar();
  if (lexer_.is_at(",")) {
    lexer_.skip_past("]");
    return {.kind = Kind::Opaque, .is_address = true};
  }
  if (address.kind == Kind::Label) {
    lexer_.fail(first, fmt::format("'{}' is not declared", first.text));
  }
  if (address.kind == Kind::Register) {
    if (lexer_.is_at("+") || lexer_.is_at("-")) address.value = parse_integer(lexer_);
  } else if (address.kind != Kind::Integer && !is_variable(address)) {
    lexer_.fail(first, "an address must be a register, a variable or an integer");
  }
  lexer_.expect("]");
  lexer_.accept(".unified");
  address.is_address = true;
  return address;
}

Operand OperandParser::parse_compound(Kind kind, std::string_view terminator) {
  sub_operands_.clear();
  if (!lexer_.is_at(terminator)) {
    do {
      sub_operands_.push_back(parse_scalar());
    } while (lexer_.accept(","));
  }
  lexer_.expect(terminator);
  return make_compound(kind);
}

Operand OperandParser::parse_array_element(Operand array) {
  if (!is_at_constant(lexer_)) {
    lexer_.skip_past("]");
    return {.kind = Kind::Opaque};
  }
  const auto& variables =
      array.kind == Kind::ModuleVariable ? module_.variables : function_.variables;
  const u64 offset =
      static_cast<u64>(parse_integer(lexer_)) * get_type_size(variables[array.index].type);
  array.value = static_cast<i64>(offset);
  lexer_.expect("]");
  return array;
}

Operand OperandParser::parse_label() {
  return scopes_.use_label(lexer_.expect(Token::Kind::Word, "a label"));
}

Operand OperandParser::make_compound(Kind kind) {
  const auto first = static_cast<u32>(function_.sub_operands.size());
  function_.sub_operands.insert(function_.sub_operands.end(), sub_operands_.begin(),
                                sub_operands_.end());
  return {.kind = kind, .index = first, .value = static_cast<i64>(sub_operands_.size())};
}

std::optional<Operand> OperandParser::resolve_name(const Token& name) {
  if (const auto local = scopes_.find(name.text)) return local;
  if (const auto symbol = symbols_.find(name.text); symbol != symbols_.end()) return symbol->second;

  const std::size_t dot = name.text.find('.');
  const auto base =
      dot == std::string_view::npos ? std::nullopt : scopes_.find(name.text.substr(0, dot));
  if (!base) return resolve_special_register(name.text);
  // The byte and half-word selectors of video instructions.
  if (base->kind != Kind::Vector) return Operand{.kind = Kind::Opaque};

  const std::string_view selector = name.text.substr(dot + 1);
  const std::size_t position = std::string_view("xyzwrgba").find(selector);
  const auto components = function_.get_sub_operands(*base);
  if (selector.size() != 1 || position == std::string_view::npos ||
      position % 4 >= components.size()) {
    lexer_.fail(name, fmt::format("this vector has no component '{}'", selector));
  }
  return components[position % 4];
}

std::optional<Operand> OperandParser::resolve_special_register(std::string_view name) {
  if (!name.starts_with('%')) return std::nullopt;
  name.remove_prefix(1);

  auto& used_names = module_.special_registers;
  const auto index = static_cast<u32>(std::ranges::find(used_names, name) - used_names.begin());
  if (index == used_names.size()) {
    std::string_view base_name = name.substr(0, name.find('.'));
    base_name = base_name.substr(0, base_name.find_last_not_of("_0123456789") + 1);
    if (!std::ranges::contains(kSpecialRegisters, base_name)) return std::nullopt;
    used_names.push_back(name);
  }
  return Operand{.kind = Kind::Special, .index = index};
}

}  // namespace lanewise::ptx
