#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/module.hpp"
#include "ptx/syntax/lexer.hpp"

namespace lanewise::ptx {

/// The scoped symbol table of one function: its registers, variables and labels.
class SymbolTable {
 public:
  SymbolTable(const Lexer& lexer, Function& function) : lexer_(lexer), function_(function) {
    push_scope();
  }

  void push_scope();
  /// Popping the outermost scope patches every use of a label with its target.
  void pop_scope();

  void declare_variable(const Token& name, u32 index);
  void declare_register(const Token& name, Type type, u32 vector_width);
  /// Declares `prefix<count>`.
  void declare_register_range(const Token& prefix, u32 count, Type type, u32 vector_width);
  void define_label(const Token& name, Operand target);

  /// Returns the innermost register or variable called `name`. A vector register yields a Vector
  /// operand.
  std::optional<Operand> find(std::string_view name);
  /// Returns a placeholder, because the label may be defined later and may then shadow one that is
  /// currently visible.
  Operand use_label(const Token& name);

 private:
  static constexpr u32 kNone = ~u32{0};

  struct Binding {
    std::string_view name;
    bool is_range = false;
    Type type = Type::B32;
    u32 vector_width = 1;
    /// One per declared name, created on first use so that unused registers cost nothing.
    std::vector<Operand> operands;
    u32 count = 1;
    /// The index in bindings_ of the outer binding that this one shadows.
    u32 shadowed = kNone;
  };
  struct Scope {
    u32 first_binding = 0;
    std::unordered_map<std::string_view, Operand> labels;
    /// Indices into label_uses_.
    std::vector<u32> unresolved_uses;
  };
  struct LabelUse {
    Token name;
    Operand target;
  };
  /// Maps a name to the index of its innermost binding in bindings_.
  using BindingMap = std::unordered_map<std::string_view, u32>;

  BindingMap& get_binding_map(const Binding& binding) {
    return binding.is_range ? ranges_ : names_;
  }
  void add_binding(const Token& name, Binding binding);
  Operand get_or_create_operand(Binding& binding, u32 number, std::string_view name);
  void patch_labels();

  const Lexer& lexer_;
  Function& function_;
  std::vector<Scope> scopes_;
  std::vector<Binding> bindings_;
  BindingMap names_;
  BindingMap ranges_;
  std::vector<LabelUse> label_uses_;
};

}  // namespace lanewise::ptx
