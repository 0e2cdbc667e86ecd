#pragma once

#include <initializer_list>
#include <string_view>

#include "sim/isa/instruction_form.hpp"

namespace lanewise::sim {

/// Selects the handlers for one form of a rule.
using HandlerSelector = ComputeHandlers (*)(u32 modifiers, CpuLevel level);

/// The maximum difference from the GPU's result: `ulps` units in the last place or `absolute`,
/// whichever is larger. All zero means bit-exact.
struct ErrorBound {
  u64 ulps = 0;
  double absolute = 0;

  bool is_exact() const { return ulps == 0 && absolute == 0; }
};

struct OpcodeTable;

/// Adds rules to the opcode table. Each instruction family has an `add_*_rules` function below.
class OpcodeTableBuilder {
 public:
  explicit OpcodeTableBuilder(OpcodeTable& table) : table_(table) {}

  /// Adds a rule.
  ///
  /// `syntax`, with its pieces joined by spaces, is an opcode followed by modifier groups, as in
  /// "add rn|rz? ftz? f32": `|` separates choices and `?` makes a group optional. An instruction
  /// must list its types in the given order; its other modifiers may be in any order.
  ///
  /// `operands` is "results = sources", as in "pred|pred = T T". `T` and `U` denote the first and
  /// second type of the mnemonic, `*2` a vector and `|` a pair. `carry` is the carry flag, and
  /// `warp` marks an instruction that the entire warp executes together.
  void add(std::initializer_list<std::string_view> syntax, std::string_view operands,
           HandlerSelector selector, ErrorBound bound = {});

 private:
  OpcodeTable& table_;
};

void add_move_rules(OpcodeTableBuilder& table);
void add_integer_rules(OpcodeTableBuilder& table);
void add_bit_rules(OpcodeTableBuilder& table);
void add_float_rules(OpcodeTableBuilder& table);
void add_half_rules(OpcodeTableBuilder& table);
void add_approximate_rules(OpcodeTableBuilder& table);
void add_comparison_rules(OpcodeTableBuilder& table);
void add_conversion_rules(OpcodeTableBuilder& table);
void add_matrix_rules(OpcodeTableBuilder& table);

}  // namespace lanewise::sim
