#include "ptx/syntax/symbol_table.hpp"

#include <fmt/format.h>

namespace lanewise::ptx {
namespace {

using Kind = Operand::Kind;

}  // namespace

void SymbolTable::push_scope() {
  lexer_.check_depth(static_cast<u32>(scopes_.size()));
  scopes_.push_back({.first_binding = static_cast<u32>(bindings_.size())});
}

void SymbolTable::pop_scope() {
  const Scope scope = std::move(scopes_.back());
  scopes_.pop_back();

  for (; bindings_.size() > scope.first_binding; bindings_.pop_back()) {
    const Binding& binding = bindings_.back();
    get_binding_map(binding)[binding.name] = binding.shadowed;
  }
  for (const u32 index : scope.unresolved_uses) {
    LabelUse& use = label_uses_[index];
    if (const auto label = scope.labels.find(use.name.text); label != scope.labels.end()) {
      use.target = label->second;
    } else if (!scopes_.empty()) {
      scopes_.back().unresolved_uses.push_back(index);
    } else {
      lexer_.fail(use.name, fmt::format("'{}' is not declared", use.name.text));
    }
  }
  if (scopes_.empty()) patch_labels();
}

void SymbolTable::declare_variable(const Token& name, u32 index) {
  add_binding(name, {.operands = {{.kind = Kind::LocalVariable, .index = index}}});
}

void SymbolTable::declare_register(const Token& name, Type type, u32 vector_width) {
  add_binding(name, {.type = type, .vector_width = vector_width});
}

void SymbolTable::declare_register_range(const Token& prefix, u32 count, Type type,
                                         u32 vector_width) {
  add_binding(prefix,
              {.is_range = true, .type = type, .vector_width = vector_width, .count = count});
}

void SymbolTable::define_label(const Token& name, Operand target) {
  if (!scopes_.back().labels.emplace(name.text, target).second) {
    lexer_.fail(name, fmt::format("the label '{}' is already defined in this scope", name.text));
  }
}

std::optional<Operand> SymbolTable::find(std::string_view name) {
  const auto find_binding = [](const BindingMap& table, std::string_view key) {
    const auto entry = table.find(key);
    return entry == table.end() ? kNone : entry->second;
  };
  const u32 exact_binding = find_binding(names_, name);

  constexpr std::size_t kMaxDigits = 9;
  std::size_t digit_count = 0;
  u32 number = 0;
  for (u32 scale = 1; digit_count < std::min(name.size(), kMaxDigits); ++digit_count, scale *= 10) {
    const char digit = name[name.size() - 1 - digit_count];
    if (digit < '0' || digit > '9') break;
    number += scale * (digit - '0');
  }
  u32 range_binding =
      digit_count == 0 ? kNone : find_binding(ranges_, name.substr(0, name.size() - digit_count));
  while (range_binding != kNone && number >= bindings_[range_binding].count)
    range_binding = bindings_[range_binding].shadowed;

  if (range_binding != kNone && (exact_binding == kNone || range_binding > exact_binding)) {
    return get_or_create_operand(bindings_[range_binding], number, name);
  }
  if (exact_binding != kNone) return get_or_create_operand(bindings_[exact_binding], 0, name);
  return std::nullopt;
}

Operand SymbolTable::use_label(const Token& name) {
  const auto index = static_cast<u32>(label_uses_.size());
  label_uses_.push_back({.name = name});
  scopes_.back().unresolved_uses.push_back(index);
  return {.kind = Kind::Label, .index = index};
}

void SymbolTable::add_binding(const Token& name, Binding binding) {
  u32& innermost = get_binding_map(binding).try_emplace(name.text, kNone).first->second;
  if (innermost != kNone && innermost >= scopes_.back().first_binding && name.text != "_") {
    lexer_.fail(name, fmt::format("'{}' is already declared in this scope", name.text));
  }
  binding.name = name.text;
  binding.shadowed = innermost;
  innermost = static_cast<u32>(bindings_.size());
  bindings_.push_back(std::move(binding));
}

Operand SymbolTable::get_or_create_operand(Binding& binding, u32 number, std::string_view name) {
  if (number >= binding.operands.size()) binding.operands.resize(number + 1);
  Operand& operand = binding.operands[number];
  if (operand.kind != Kind::Sink) return operand;

  const auto add_register = [&] {
    function_.registers.push_back({binding.type, name});
    return Operand{.kind = Kind::Register,
                   .index = static_cast<u32>(function_.registers.size() - 1)};
  };
  if (binding.vector_width == 1) return operand = add_register();

  operand = {.kind = Kind::Vector,
             .index = static_cast<u32>(function_.sub_operands.size()),
             .value = binding.vector_width};
  for (u32 i = 0; i < binding.vector_width; ++i) function_.sub_operands.push_back(add_register());
  return operand;
}

void SymbolTable::patch_labels() {
  for (std::vector<Operand>* operands : {&function_.operands, &function_.sub_operands}) {
    for (Operand& operand : *operands) {
      if (operand.kind == Kind::Label) operand = label_uses_[operand.index].target;
    }
  }
}

}  // namespace lanewise::ptx
