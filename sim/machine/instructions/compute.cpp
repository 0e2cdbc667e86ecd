#include <algorithm>
#include <cstdio>

#include <fmt/ranges.h>

#include "sim/isa/opcode_table.hpp"
#include "sim/machine/execution.hpp"
#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/memory/address_windows.hpp"

namespace lanewise::sim {
namespace {

using ptx::Type;

template <class To, class From>
void convert_row(Row<To>& destination, const Row<From>& source) {
  for (u32 lane = 0; lane < kWarpSize; ++lane) destination[lane] = static_cast<To>(source[lane]);
}

template <class T>
void stage_input(Execution& execution, const OpInfo::OperandStaging::StagedOperand& staged,
                 Row<T>& destination) {
  if (!staged.special_register)
    return convert_row(destination, execution.registers.get_row<u64>(staged.register_slot));
  const SpecialRegisterValue value = read_special_register(execution, *staged.special_register);
  if (value.per_lane != nullptr) {
    convert_row(destination, *value.per_lane);
  } else {
    destination.fill(static_cast<T>(value.uniform));
  }
}

// Copies the staged inputs to scratch, runs the compute handler, and copies the staged results
// back.
HandlerResult execute_staged(Execution& execution, const Op& op, LaneMask active) {
  const OpInfo& info = execution.get_op_info();
  const Registers& registers = execution.registers;
  for (const auto& staged : info.staging.staged_operands) {
    const OperandUse& use = info.operands[staged.operand_index];
    if (use.is_written) continue;
    if (ptx::get_type_size(use.type) == 8) {
      stage_input(execution, staged, registers.get_row<u64>(use.slot));
    } else {
      stage_input(execution, staged, registers.get_row<u32>(use.slot));
    }
  }
  info.staging.compute_handler(registers, op.operands, op.modifiers.bits, active);
  for (const auto& staged : info.staging.staged_operands) {
    const OperandUse& use = info.operands[staged.operand_index];
    if (!use.is_written) continue;
    for (const u32 lane : active) {
      const u32 value = registers.get_row<u32>(use.slot)[lane];
      registers.get_row<u64>(staged.register_slot)[lane] =
          ptx::is_signed(use.type) ? static_cast<u64>(static_cast<i32>(value)) : value;
    }
  }
  return HandlerResult::Next;
}

/// Fast path for `mov.u32 r, %special`, which every kernel starts with.
HandlerResult execute_move_special(Execution& execution, const Op& op, LaneMask active) {
  const SpecialRegisterValue value =
      read_special_register(execution, op.get_details<SpecialRegisterId>());
  Row<u32> row;
  if (value.per_lane == nullptr) row.fill(static_cast<u32>(value.uniform));
  blend_row(execution.registers.get_row<u32>(op.operands[0]),
            value.per_lane != nullptr ? *value.per_lane : row, active);
  return HandlerResult::Next;
}

/// Adds Op::address_offset to an address, and the frame's local base if the op is frame-relative.
template <class T>
HandlerResult execute_offset_address(Execution& execution, const Op& op, LaneMask active) {
  const auto offset =
      static_cast<T>(op.address_offset +
                     (op.is_frame_relative ? execution.get_group().get_frame_base().local : 0));
  Row<T> addresses = execution.registers.get_row<T>(op.operands[1]);
  for (T& address : addresses) address += offset;
  blend_row(execution.registers.get_row<T>(op.operands[0]), addresses, active);
  return HandlerResult::Next;
}

void decode_offset_address(OpBuilder& builder, u64 offset) {
  builder.expect_operand_count(2, 2);
  Op& op = builder.op;
  const VariableSymbol* variable = builder.find_symbol(builder.get_operand(1));
  op.kind = OpKind::Compute;
  op.type = builder.consume_type();
  op.address_offset = static_cast<i64>(offset);
  op.is_frame_relative = variable != nullptr && variable->is_frame_relative;
  if (ptx::get_type_size(op.type) == 8) {
    set_simple_effect_handlers<execute_offset_address<u64>>(builder);
  } else if (ptx::get_type_size(op.type) == 4 && offset == 0) {
    op.effect_handler = execute_offset_address<u32>;
    op.batch_mode = BatchMode::PerWarp;
  } else {
    throw UnsupportedInstruction(fmt::format("the address type must have {} bits, got .{}",
                                             offset == 0 ? "32 or 64" : "64",
                                             ptx::get_name(op.type)));
  }
  builder.add_destination(builder.get_operand(0), op.type);
  builder.add_source(builder.get_operand(1), op.type);
}

HandlerResult execute_isspacep(Execution& execution, const Op& op, LaneMask active) {
  LaneMask matching_lanes;
  for (const u32 lane : active) {
    const u64 address = execution.registers.get_row<u64>(op.operands[1])[lane];
    const bool is_peer_address =
        op.space == ptx::Space::Shared && static_cast<u32>(address) >= kClusterRankStride;
    if (get_address_space(address) == op.space && (!is_peer_address || op.scope == Scope::Cluster))
      matching_lanes |= LaneMask::from_lane(lane);
  }
  execution.registers.set_predicate(op.operands[0], matching_lanes, active);
  return HandlerResult::Next;
}

DataFlow classify_data_flow(std::string_view opcode, const InstructionForm& form) {
  using enum DataFlow;
  static constexpr auto kFlows = std::to_array<ModifierChoice<DataFlow>>({{"mov", Move},
                                                                          {"selp", Select},
                                                                          {"add", Add},
                                                                          {"sub", Subtract},
                                                                          {"mad", MultiplyAdd},
                                                                          {"slct", Bitwise},
                                                                          {"and", Bitwise},
                                                                          {"or", Bitwise},
                                                                          {"xor", Bitwise},
                                                                          {"not", Bitwise},
                                                                          {"lop3", Bitwise},
                                                                          {"shl", Bitwise},
                                                                          {"shr", Bitwise},
                                                                          {"shf", Bitwise},
                                                                          {"prmt", Bitwise},
                                                                          {"bfe", Bitwise},
                                                                          {"bfi", Bitwise},
                                                                          {"brev", Bitwise},
                                                                          {"szext", Bitwise}});
  if (opcode == "cvt") {
    return std::ranges::any_of(form.operands, ptx::is_float, &OperandInfo::type)
               ? FloatConversion
               : IntegerConversion;
  }
  const auto* const found = std::ranges::find(kFlows, opcode, &ModifierChoice<DataFlow>::name);
  return found != kFlows.end() ? found->value : Arithmetic;
}

/// `mnemonic` must have matched a form of `mma`.
MmaDetails decode_mma_details(ptx::Mnemonic mnemonic) {
  MmaDetails details;
  for (ptx::Type& type : details.element_types) type = *mnemonic.consume_type();
  MatrixShape& shape = details.shape;
  for (const std::string_view modifier : mnemonic.get_remaining_modifiers()) {
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the form has a valid shape.
    if (std::sscanf(std::string(modifier).c_str(), "m%hhun%hhuk%hu", &shape.row_count,
                    &shape.column_count, &shape.depth) == 3)
      break;
  }
  return details;
}

std::string describe_missing_form(const ptx::Mnemonic& mnemonic,
                                  std::span<const u32> operand_widths) {
  if (!get_opcode_table().by_opcode.contains(mnemonic.get_opcode()))
    return fmt::format("the opcode {} is not implemented", mnemonic.get_opcode());
  const bool has_vectors =
      std::ranges::any_of(operand_widths, [](u32 width) { return width != 1; });
  return fmt::format(
      "no supported form of {} has these modifiers and an operand count of {}{}",
      mnemonic.get_opcode(), operand_widths.size(),
      has_vectors ? fmt::format(", with widths {}", fmt::join(operand_widths, ", ")) : "");
}

}  // namespace

void decode_compute(OpBuilder& builder) {
  std::vector<ptx::Operand> flat_operands;
  std::vector<u32> operand_widths;
  for (u32 index = 0; index < builder.get_operand_count(); ++index) {
    const std::vector<ptx::Operand> parts = builder.flatten_operand(builder.get_operand(index));
    flat_operands.insert(flat_operands.end(), parts.begin(), parts.end());
    operand_widths.push_back(static_cast<u32>(parts.size()));
  }
  const std::optional<InstructionForm> form =
      select_form(builder.mnemonic, operand_widths, builder.get_cpu_level());
  if (!form || form->operands.size() != flat_operands.size())
    throw UnsupportedInstruction(describe_missing_form(builder.mnemonic, operand_widths));
  builder.info.data_flow = classify_data_flow(builder.mnemonic.get_opcode(), *form);
  if (builder.mnemonic.get_opcode() == "mma")
    builder.op.details = decode_mma_details(builder.mnemonic);
  builder.mnemonic = ptx::Mnemonic("");

  for (std::size_t index = 0; index < flat_operands.size(); ++index) {
    const OperandInfo role = form->operands[index];
    if (role.is_destination) {
      builder.add_destination(flat_operands[index], role.type, OpBuilder::OperandFit::Staged);
    } else {
      builder.add_source(flat_operands[index], role.type, OpBuilder::OperandFit::Staged);
    }
  }
  if (form->reads_carry) builder.add_carry_flag(false);
  if (form->writes_carry) builder.add_carry_flag(true);

  builder.op.kind = OpKind::Compute;
  builder.op.modifiers = {form->modifiers};
  if (form->is_warp_wide) {
    builder.info.staging.compute_handler = form->handler;
    set_warp_wide_handler(builder, execute_staged);
  } else if (builder.info.staging.staged_operands.empty()) {
    builder.set_compute_handlers(form->handler, form->block_handler);
  } else {
    builder.info.staging.compute_handler = form->handler;
    builder.op.effect_handler = CpuDispatch<execute_staged>::get_function(builder.get_cpu_level());
    builder.op.batch_mode = BatchMode::PerWarp;
  }
}

void decode_move(OpBuilder& builder) {
  const VariableSymbol* variable = builder.find_symbol(builder.get_operand(1));
  if (variable != nullptr && variable->is_frame_relative) {
    decode_offset_address(builder, 0);
    builder.info.data_flow = DataFlow::Move;
    return;
  }
  decode_compute(builder);
  const OpInfo& info = builder.info;
  if (info.operands.size() == 2 && info.staging.staged_operands.size() == 1 &&
      info.staging.staged_operands[0].special_register &&
      ptx::get_type_size(info.operands[0].type) == 4) {
    builder.op.details = *info.staging.staged_operands[0].special_register;
    set_simple_effect_handlers<execute_move_special>(builder);
  }
}

void decode_convert_address(OpBuilder& builder) {
  const bool is_from_generic = builder.mnemonic.consume_modifier("to");
  const u64 window_base = get_window_base(builder.consume_required_space());
  if (window_base != 0 ||
      builder.mnemonic.get_remaining_modifiers() != std::vector<std::string_view>{"u64"}) {
    decode_offset_address(builder, is_from_generic ? -window_base : window_base);
  } else {
    builder.mnemonic = ptx::Mnemonic("mov.u64");
    decode_compute(builder);
  }
  builder.info.data_flow = DataFlow::AddressConversion;
}

void decode_is_space(OpBuilder& builder) {
  builder.expect_operand_count(2, 2);
  if (std::ranges::contains(builder.mnemonic.get_remaining_modifiers(), "shared::cluster"))
    builder.op.scope = Scope::Cluster;
  builder.op.space = builder.consume_required_space();
  if (builder.op.space == ptx::Space::Const)
    throw UnsupportedInstruction(".const addresses cannot be told from .global ones");
  builder.op.kind = OpKind::Compute;
  builder.op.effect_handler = execute_isspacep;
  builder.op.batch_mode = BatchMode::PerWarp;
  builder.add_destination(builder.get_operand(0), Type::Pred);
  builder.add_source(builder.get_operand(1), Type::U64);
}

// Decodes an instruction that affects only timing as a no-op. Launches run one after another, so a
// dependent grid has nothing to wait for.
void decode_hint(OpBuilder& builder) {
  builder.mnemonic = ptx::Mnemonic("");
  builder.set_compute_handlers(execute_no_op);
}

}  // namespace lanewise::sim
