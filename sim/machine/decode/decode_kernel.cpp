#include <algorithm>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include "ptx/control_flow_graph.hpp"
#include "sim/machine/decode/analysis_passes.hpp"
#include "sim/machine/decode/op_builder.hpp"
#include "sim/machine/decode/variable_layout.hpp"
#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/replicated_dispatch.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim {
namespace {

void decode_instruction(OpBuilder& builder, const ptx::Instruction& instruction) {
  try {
    builder.begin_instruction(instruction);
    const auto table = get_machine_opcodes();
    const auto entry =
        std::ranges::find(table, builder.mnemonic.get_opcode(), &MachineOpcode::name);
    (entry == table.end() ? decode_compute : entry->decode)(builder);
    if (!builder.mnemonic.get_remaining_modifiers().empty()) {
      throw UnsupportedInstruction(fmt::format("the modifier .{} is not supported",
                                               builder.mnemonic.get_remaining_modifiers().front()));
    }
  } catch (const UnsupportedInstruction& error) {
    decode_unsupported(builder, error.what());
  }
}

void decode_formal_parameters(OpBuilder& builder, DecodedFunction& function) {
  if (builder.function.is_kernel) return;
  try {
    for (const ptx::Operand& formal : builder.function.parameters) {
      function.parameters.push_back(builder.make_call_value(formal));
    }
    for (const ptx::Operand& formal : builder.function.results) {
      function.results.push_back(builder.make_call_value(formal));
    }
  } catch (const UnsupportedInstruction& error) {
    throw InputError(fmt::format("{}: {} is not supported: {}",
                                 builder.context.program.module->name,
                                 builder.function.display_name, error.what()));
  }
}

void mark_reconvergence_points(const FunctionCode& code,
                               const ptx::ControlFlowGraph& control_flow) {
  for (u32 index = 0; index + 1 < code.ops.size(); ++index) {
    Op& op = code.ops[index];
    const bool is_guarded = is_register(op.guard);
    std::optional<u32> reconvergence_index;
    if (op.kind == OpKind::Branch) {
      if (is_guarded || !code.op_infos[index].branch_targets.empty())
        reconvergence_index = control_flow.find_reconvergence_point(index);
    } else if (op.kind == OpKind::Call || (is_guarded && can_block(op.kind))) {
      reconvergence_index = index + 1;
    }
    if (!reconvergence_index) continue;
    op.reconvergence_pc = Pc{code.function.entry.value + *reconvergence_index};
    code.ops[*reconvergence_index].is_reconvergence_point = true;
  }
}

/// Caches the result for the last module: reading the variables takes as long as parsing the
/// module, and its kernels are decoded one after another.
auto get_source_variables(const std::shared_ptr<const ptx::Module>& module) {
  using SourceVariables = decltype(ptx::collect_source_variables(*module));
  struct Cache {
    std::mutex mutex;
    std::weak_ptr<const ptx::Module> module;
    std::shared_ptr<const SourceVariables> variables;
  };
  // Never destroyed: programs launch kernels from their own static destructors.
  static Cache& cache = *new Cache;
  const std::scoped_lock lock(cache.mutex);
  if (cache.module.lock() != module) {
    cache.variables =
        std::make_shared<const SourceVariables>(ptx::collect_source_variables(*module));
    cache.module = module;
  }
  return cache.variables;
}

void decode_function(DecodeContext& context, u32 function_index,
                     std::span<const ptx::SourceVariable> variables) {
  Program& program = context.program;
  DecodedFunction& function = program.functions[function_index];
  function.entry = {static_cast<u32>(program.ops.size())};
  OpBuilder builder(context, function_index);
  const auto append_op = [&](const ptx::Instruction& instruction) {
    decode_instruction(builder, instruction);
    program.ops.push_back(builder.op);
    program.op_infos.push_back(std::move(builder.info));
  };
  for (const ptx::Instruction& instruction : function.ptx_function->instructions)
    append_op(instruction);
  const ptx::Instruction implicit_return{.mnemonic = "ret"};
  append_op(implicit_return);
  program.op_infos.back().instruction = nullptr;
  decode_formal_parameters(builder, function);

  const FunctionCode code{function, std::span(program.ops).subspan(function.entry.value),
                          std::span(program.op_infos).subspan(function.entry.value),
                          builder.get_virtual_register_count()};
  const ptx::ControlFlowGraph control_flow(*function.ptx_function);
  mark_reconvergence_points(code, control_flow);
  if (!program.shared_variables.empty()) analyze_shared_addresses(code);
  analyze_local_addresses(code);
  mark_polling_reads(code);
  program.has_undefined_operands |= mark_undefined_operands(code);
  allocate_registers(code, control_flow, variables);
}

void pack_operands(Program& program) {
  for (const OpInfo& info : program.op_infos) {
    for (const OperandUse& use : info.operands) program.operand_slots.push_back(use.slot);
  }
  const Slot* next_slot = program.operand_slots.data();
  for (std::size_t index = 0; index < program.ops.size(); ++index) {
    program.ops[index].operands = next_slot;
    next_slot += program.op_infos[index].operands.size();
  }
}

void assign_dispatch_sites(Program& program) {
  std::map<ComputeHandler, u32> compute_sites;
  std::map<EffectHandler, u32> effect_sites;
  const auto assign_site = [](auto& sites, auto handler) {
    return sites.try_emplace(handler, sites.size() % kDispatchSiteCount).first->second;
  };
  for (Op& op : program.ops) {
    op.dispatch_site = op.compute_handler != nullptr
                           ? assign_site(compute_sites, op.compute_handler)
                           : assign_site(effect_sites, op.effect_handler);
  }
}

}  // namespace

std::shared_ptr<const Program> decode_kernel(const LoadedModule& loaded_module,
                                             const ptx::Function& kernel, CpuLevel cpu_level) {
  auto program = std::make_shared<Program>();
  program->module = loaded_module.module;
  program->cpu_level = cpu_level;
  DecodeContext context{*program};
  lay_out_program(loaded_module, kernel, context);
  const auto variables = get_source_variables(loaded_module.module);
  for (u32 function_index = 0; function_index < program->functions.size(); ++function_index) {
    const auto found = variables->find(program->functions[function_index].ptx_function->name);
    decode_function(
        context, function_index,
        found != variables->end() ? found->second : std::span<const ptx::SourceVariable>());
  }
  restrict_batched_calls(*program);
  pack_operands(*program);
  assign_dispatch_sites(*program);
  return program;
}

}  // namespace lanewise::sim
