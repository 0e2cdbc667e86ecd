#include "sim/isa/instruction_form.hpp"

#include <algorithm>

#include "sim/isa/modifiers.hpp"
#include "sim/isa/opcode_table.hpp"

namespace lanewise::sim {
namespace {

bool accepts_types(const OpcodeRule& rule, std::span<const ptx::Type> types) {
  return std::ranges::equal(rule.types, types, [](const auto& choices, ptx::Type type) {
    return std::ranges::find(choices, type) != choices.end();
  });
}

bool accepts_widths(const OpcodeRule& rule, std::span<const u32> widths) {
  return std::ranges::equal(rule.operands, widths, [](const OperandPattern& operand, u32 width) {
    return operand.element_types.size() == width;
  });
}

/// Returns the bits of `modifiers` if `rule` accepts all of them and none of its required groups is
/// missing.
std::optional<u32> match_modifiers(const OpcodeRule& rule,
                                   std::vector<std::string_view> modifiers) {
  u32 bits = 0;
  for (const ModifierGroup& group : rule.modifiers) {
    const auto found = std::ranges::find_first_of(modifiers, group.choices);
    if (found != modifiers.end()) {
      bits |= get_modifier_bits(*found);
      modifiers.erase(found);
    } else if (!group.is_optional) {
      return std::nullopt;
    }
  }
  return modifiers.empty() ? std::optional(bits) : std::nullopt;
}

std::vector<OperandInfo> resolve_operands(const OpcodeRule& rule,
                                          std::span<const ptx::Type> types) {
  std::vector<OperandInfo> operands;
  for (const OperandPattern& operand : rule.operands) {
    for (const std::string_view type_name : operand.element_types) {
      const ptx::Type type = type_name == "T"   ? types[0]
                             : type_name == "U" ? types[1]
                                                : ptx::parse_type(type_name).value();
      operands.push_back({type, operand.is_destination});
    }
  }
  return operands;
}

}  // namespace

std::optional<InstructionForm> select_form(ptx::Mnemonic mnemonic, std::span<const u32> widths,
                                           CpuLevel level) {
  const auto& by_opcode = get_opcode_table().by_opcode;
  const auto rules = by_opcode.find(mnemonic.get_opcode());
  if (rules == by_opcode.end()) return std::nullopt;

  std::vector<ptx::Type> types;
  while (const auto type = mnemonic.consume_type()) types.push_back(*type);

  for (const OpcodeRule& rule : rules->second) {
    if (!accepts_types(rule, types) || !accepts_widths(rule, widths)) continue;
    const std::optional<u32> modifiers = match_modifiers(rule, mnemonic.get_remaining_modifiers());
    if (!modifiers) continue;
    const ComputeHandlers handlers = rule.select_handlers(*modifiers, level);
    return InstructionForm{.handler = handlers.warp,
                           .block_handler = handlers.block,
                           .modifiers = *modifiers,
                           .operands = resolve_operands(rule, types),
                           .reads_carry = rule.reads_carry,
                           .writes_carry = rule.writes_carry,
                           .is_warp_wide = rule.is_warp_wide};
  }
  return std::nullopt;
}

}  // namespace lanewise::sim
