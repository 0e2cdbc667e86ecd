#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sim/isa/opcode_table_builder.hpp"

namespace lanewise::sim {

/// Mutually exclusive modifiers.
struct ModifierGroup {
  std::vector<std::string_view> choices;
  bool is_optional = false;
};

/// The pattern of one operand in the PTX text: a register, a vector or a pair.
struct OperandPattern {
  /// For each element, "T", "U" or the name of a type.
  std::vector<std::string_view> element_types;
  bool is_destination = false;
  bool is_pair = false;
};

/// A row of the opcode table: the instruction forms that one scalar function implements.
struct OpcodeRule {
  std::string_view opcode;
  std::vector<ModifierGroup> modifiers;
  /// The allowed types for each type modifier of the mnemonic.
  std::vector<std::vector<ptx::Type>> types;
  std::vector<OperandPattern> operands;
  bool reads_carry = false;
  bool writes_carry = false;
  bool is_warp_wide = false;
  HandlerSelector select_handlers = nullptr;
  ErrorBound error_bound;
};

struct OpcodeTable {
  /// Owns the strings that the string_views of the rules point into.
  std::deque<std::string> string_storage;
  /// If several rules of an opcode match a form, the first is used.
  std::unordered_map<std::string_view, std::vector<OpcodeRule>> by_opcode;
};

/// Returns the table of all supported register-only instructions.
const OpcodeTable& get_opcode_table();

}  // namespace lanewise::sim
