#include "sim/machine/decode/variable_layout.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "sim/machine/memory/address_windows.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim {
namespace {

using Kind = ptx::Operand::Kind;
using ptx::Space;
using VariableSet = std::unordered_set<const ptx::Variable*>;

/// No state space that is laid out here is larger than local memory.
constexpr u32 kMaxSpaceBytes = kMaxLocalBytes;

bool is_call(const ptx::Instruction& instruction) {
  return instruction.mnemonic.starts_with("call");
}

bool has_indirect_call(const ptx::Function& function) {
  return std::ranges::any_of(function.instructions, [&](const ptx::Instruction& instruction) {
    return is_call(instruction) && !std::ranges::contains(function.get_operands(instruction),
                                                          Kind::Function, &ptx::Operand::kind);
  });
}

/// Another kernel may have stored a pointer to any address-taken function.
void add_address_taken_functions(const ptx::Module& module, std::vector<ptx::Operand>& worklist) {
  const auto add_if_function = [&](const ptx::Operand& operand) {
    if (operand.kind == Kind::Function) worklist.push_back(operand);
  };
  for (const ptx::Variable& variable : module.variables) {
    for (const ptx::Relocation& relocation : variable.relocations)
      add_if_function(relocation.target);
  }
  for (const ptx::Function& function : module.functions) {
    for (const ptx::Instruction& instruction : function.instructions) {
      if (!is_call(instruction))
        std::ranges::for_each(function.get_operands(instruction), add_if_function);
    }
  }
}

/// Fills Program::functions, and returns the variables that those functions reference.
VariableSet collect_reachable_functions(const ptx::Function& kernel, Program& program) {
  const ptx::Module& module = *program.module;
  program.function_ids.resize(module.functions.size());
  program.functions.push_back({.ptx_function = &kernel});
  VariableSet used_variables;
  bool has_indirect_targets = false;
  for (std::size_t function_index = 0; function_index < program.functions.size();
       ++function_index) {
    const ptx::Function& function = *program.functions[function_index].ptx_function;
    std::vector<ptx::Operand> worklist(function.operands.rbegin(), function.operands.rend());
    worklist.insert(worklist.end(), function.sub_operands.begin(), function.sub_operands.end());
    if (!has_indirect_targets && has_indirect_call(function)) {
      add_address_taken_functions(module, worklist);
      has_indirect_targets = true;
    }
    while (!worklist.empty()) {
      const ptx::Operand operand = worklist.back();
      worklist.pop_back();
      if (operand.kind == Kind::Function) {
        const ptx::Function& callee = module.functions[operand.index];
        if (!callee.has_body || callee.is_kernel || program.function_ids[operand.index]) continue;
        program.function_ids[operand.index] =
            FunctionId{static_cast<u32>(program.functions.size())};
        program.functions.push_back({.ptx_function = &callee});
      } else if (operand.kind == Kind::ModuleVariable || operand.kind == Kind::LocalVariable) {
        const auto& scope =
            operand.kind == Kind::ModuleVariable ? module.variables : function.variables;
        if (!used_variables.insert(&scope[operand.index]).second) continue;
        for (const auto& relocation : scope[operand.index].relocations)
          worklist.push_back(relocation.target);
      }
    }
  }
  return used_variables;
}

/// Allocates `variable` at `end_offset`, which it advances, and returns the variable's offset.
u32 append_variable(u32& end_offset, const ptx::Variable& variable, const Program& program) {
  const u64 offset = round_up(u64{end_offset}, std::max(variable.alignment, 1U));
  if (variable.size > kMaxSpaceBytes || offset + variable.size > kMaxSpaceBytes) {
    throw InputError(fmt::format(
        "{}: variable {} of {} bytes does not fit in {} memory at offset {}", program.module->name,
        variable.declaration.name, variable.size, ptx::get_name(variable.space), offset));
  }
  end_offset = static_cast<u32>(offset + variable.size);
  return static_cast<u32>(offset);
}

void lay_out_shared_variables(const VariableSet& used_variables, DecodeContext& context) {
  Program& program = context.program;
  program.uses_reserved_shared =
      std::ranges::contains(program.module->special_registers, "reserved_smem_offset_1");
  u32 end_offset = kSharedStart;
  u32 dynamic_alignment = 16;
  const auto add_variables = [&](const std::vector<ptx::Variable>& variables) {
    for (const ptx::Variable& variable : variables) {
      if (variable.space != Space::Shared || !used_variables.contains(&variable)) continue;
      if (variable.size == 0) dynamic_alignment = std::max(dynamic_alignment, variable.alignment);
      const u32 offset = variable.size == 0 ? 0 : append_variable(end_offset, variable, program);
      program.shared_variables.push_back({&variable, offset, static_cast<u32>(variable.size)});
    }
  };
  add_variables(program.module->variables);
  for (const DecodedFunction& function : program.functions)
    add_variables(function.ptx_function->variables);

  program.dynamic_shared_start = round_up(end_offset, dynamic_alignment);
  for (u32 index = 0; index < program.shared_variables.size(); ++index) {
    VariableLayout& layout = program.shared_variables[index];
    if (layout.is_dynamic()) layout.offset = program.dynamic_shared_start;
    context.symbols[layout.variable] = {Space::Shared, layout.offset, layout.size, false, index};
  }
}

void lay_out_parameters(DecodeContext& context) {
  Program& program = context.program;
  for (const ptx::Operand& formal : program.get_kernel().parameters) {
    if (formal.kind != Kind::LocalVariable) {
      throw InputError(fmt::format(
          "{}: parameter {} of kernel {} must be in the .param state space, got a register",
          program.module->name, program.parameters.size(), program.get_kernel().display_name));
    }
    const ptx::Variable& variable = program.get_kernel().variables[formal.index];
    const u32 offset = append_variable(program.parameter_bytes, variable, program);
    program.parameters.push_back({&variable, offset, static_cast<u32>(variable.size)});
    context.symbols[&variable] = {Space::Param, offset, static_cast<u32>(variable.size)};
  }
}

// A function's own parameters, and those of the calls that it makes, live in its local frame.
void lay_out_frame(DecodedFunction& function, DecodeContext& context) {
  for (const Space space : {Space::Param, Space::Local}) {
    for (const ptx::Variable& variable : function.ptx_function->variables) {
      if (variable.space != space || context.symbols.contains(&variable)) continue;
      const u32 offset = append_variable(function.frame_size.local, variable, context.program);
      function.local_alignment = std::max(function.local_alignment, variable.alignment);
      context.symbols[&variable] = {Space::Local, offset, static_cast<u32>(variable.size), true};
    }
  }
}

void add_global_symbols(const std::vector<ptx::Variable>& variables,
                        const std::vector<Address>& addresses, DecodeContext& context) {
  for (std::size_t index = 0; index < variables.size(); ++index) {
    if (addresses[index] == Address{}) continue;
    context.symbols[&variables[index]] = {variables[index].space, addresses[index].value};
  }
}

}  // namespace

void lay_out_program(const LoadedModule& loaded_module, const ptx::Function& kernel,
                     DecodeContext& context) {
  lay_out_shared_variables(collect_reachable_functions(kernel, context.program), context);
  lay_out_parameters(context);
  add_global_symbols(loaded_module.module->variables, loaded_module.variable_addresses, context);
  for (DecodedFunction& function : context.program.functions) {
    const auto index =
        static_cast<std::size_t>(function.ptx_function - loaded_module.module->functions.data());
    add_global_symbols(function.ptx_function->variables,
                       loaded_module.function_variable_addresses[index], context);
    lay_out_frame(function, context);
  }
}

}  // namespace lanewise::sim
