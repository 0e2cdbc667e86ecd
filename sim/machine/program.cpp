#include "sim/machine/program.hpp"

namespace lanewise::sim {

Slot OpInfo::get_unstaged_slot(std::size_t operand_index) const {
  for (const OperandStaging::StagedOperand& staged : staging.staged_operands) {
    if (staged.operand_index == operand_index) return staged.register_slot;
  }
  return operands[operand_index].slot;
}

ptx::Location Program::get_location(Pc pc) const {
  const ptx::Instruction* instruction = get_op_info(pc).instruction;
  return instruction != nullptr ? instruction->location : ptx::Location{};
}

bool Program::is_user_location(ptx::Location location) const {
  return location.line != 0 && !module->files[location.file].is_library;
}

}  // namespace lanewise::sim
