#pragma once

#include <span>

#include "ptx/control_flow_graph.hpp"
#include "ptx/debug/source_variables.hpp"
#include "sim/machine/program.hpp"

namespace lanewise::sim {

/// The ops of one function before register allocation, while Slot::offset is a virtual register
/// number.
struct FunctionCode {
  DecodedFunction& function;
  std::span<Op> ops;
  std::span<OpInfo> op_infos;
  u32 virtual_register_count = 0;
};

/// Sets OpInfo::shared_variable_index by propagating the addresses of shared variables through
/// registers.
void analyze_shared_addresses(const FunctionCode& code);

/// Sets OpInfo::local_array in the same way.
void analyze_local_addresses(const FunctionCode& code);

/// Sets OperandUse::is_undefined, and returns whether it did for any operand.
bool mark_undefined_operands(const FunctionCode& code);

/// Sets OpInfo::is_polling_read.
void mark_polling_reads(const FunctionCode& code);

/// Assigns slots to virtual registers, and sets the register sizes in DecodedFunction::frame_size.
/// Registers that are never live together share a slot, except those of source `variables`, which
/// must stay inspectable after their last use. Also sets Op::is_result_unused and
/// DecodedFunction::reads_uninitialized_register.
void allocate_registers(const FunctionCode& code, const ptx::ControlFlowGraph& control_flow,
                        std::span<const ptx::SourceVariable> variables);

}  // namespace lanewise::sim
