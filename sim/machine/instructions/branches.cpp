#include <fmt/format.h>

#include "sim/machine/branch_rules.hpp"
#include "sim/machine/execution.hpp"
#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/spin_detection.hpp"

namespace lanewise::sim {
namespace {

/// Returns whether the group yielded.
bool jump_to(Execution& execution, LaneGroup& group, Pc target) {
  const bool is_backward = is_backward_jump(group.pc, target);
  group.pc = target;
  if (!is_backward || !should_yield(group)) return false;
  yield_group(execution.get_machine(), execution.warp, group);
  return true;
}

HandlerResult execute_branch(Execution& execution, const Op& op, LaneMask taken) {
  const LaneMask lanes = execution.get_group().lanes;
  if (!execution.subscribers.control_flow.empty() && is_register(op.guard)) {
    for (Observer* observer : execution.subscribers.control_flow) {
      observer->on_branch(execution.get_machine(), {execution.make_actor(lanes), taken, op.target});
    }
  }
  if (taken.none()) return HandlerResult::Next;
  if (taken == lanes)
    return jump_to(execution, execution.get_group(), op.target) ? HandlerResult::Yield
                                                                : HandlerResult::Jumped;

  execution.make_reconvergence_tracker().add_reconvergence_point(execution.get_group(),
                                                                 op.reconvergence_pc);
  const bool is_taken_first = is_taken_side_first(taken, lanes - taken);
  LaneGroup& first_group = execution.split_group(is_taken_first ? taken : lanes - taken);
  LaneGroup& second_group = execution.get_group();
  ++(is_taken_first ? second_group : first_group).pc.value;
  jump_to(execution, is_taken_first ? first_group : second_group, op.target);
  return HandlerResult::Yield;
}

HandlerResult execute_indexed_branch(Execution& execution, const Op& op, LaneMask active) {
  if (active.none()) return HandlerResult::Next;
  const std::vector<Pc>& targets = execution.get_op_info().branch_targets;
  const Row<u32>& indices = execution.registers.get_row<u32>(op.operands[0]);
  for (const u32 lane : active) {
    if (indices[lane] < targets.size()) continue;
    return execution.raise_fault(
        LaneMask::from_lane(lane),
        {.kind = Fault::Kind::Trap,
         .detail = fmt::format("the index of brx.idx must be less than its {} targets, got {}",
                               targets.size(), indices[lane])});
  }
  execution.split_by_target(
      op, active, [&](u32 lane) { return targets[indices[lane]]; },
      [&](LaneGroup& group, Pc target) {
        jump_to(execution, group, target);
        return true;
      });
  return HandlerResult::Yield;
}

HandlerResult execute_exit(Execution& execution, const Op& /*op*/, LaneMask active) {
  if (!execution.warp.pending_copies.empty() && !complete_async_copies(execution, active, 0))
    return HandlerResult::Yield;
  execution.mark_memory_changed();  // A cluster barrier may be waiting only for these lanes.
  const Actor exited = execution.make_actor(active);
  LaneGroup& group = execution.get_group();
  const bool has_skipped_barrier = group.has_skipped_barrier;
  ++group.pc.value;
  group.lanes -= active;
  execution.warp.live_lanes -= active;
  std::erase_if(execution.warp.groups,
                [](const LaneGroup& candidate) { return candidate.lanes.none(); });

  if (execution.warp.live_lanes.any()) {
    complete_collectives(execution);
  } else if (--execution.block.live_warp_count == 0) {
    execution.finish_block();
    return HandlerResult::Yield;
  }
  update_barriers_after_exit(execution, exited, has_skipped_barrier);
  return HandlerResult::Yield;
}

HandlerResult execute_trap(Execution& execution, const Op& /*op*/, LaneMask active) {
  return execution.raise_fault(active, {.kind = Fault::Kind::Trap});
}

HandlerResult execute_unsupported(Execution& execution, const Op& /*op*/, LaneMask active) {
  return execution.raise_fault(active, {.kind = Fault::Kind::Unsupported,
                                        .detail = execution.get_op_info().unsupported_reason});
}

}  // namespace

void decode_branch(OpBuilder& builder) {
  builder.expect_operand_count(1, 1);
  builder.mnemonic.consume_modifier("uni");
  builder.op.target = builder.resolve_label(builder.get_operand(0));
  builder.op.kind = OpKind::Branch;
  builder.op.effect_handler = execute_branch;
  builder.op.batch_mode = BatchMode::Branch;
}

void decode_indexed_branch(OpBuilder& builder) {
  builder.expect_operand_count(2, 2);
  builder.mnemonic.consume_modifier("uni");
  builder.consume_required({"idx"});
  if (builder.get_operand(1).kind != ptx::Operand::Kind::List || builder.get_operand(1).value == 0)
    throw UnsupportedInstruction("the second operand must be a nonempty .branchtargets list");
  builder.add_source(builder.get_operand(0), ptx::Type::U32);
  for (const ptx::Operand& target : builder.function.get_sub_operands(builder.get_operand(1))) {
    builder.info.branch_targets.push_back(builder.resolve_label(target));
  }
  builder.op.target = builder.info.branch_targets.front();
  builder.op.kind = OpKind::Branch;

  builder.op.effect_handler = execute_indexed_branch;
}

void decode_exit(OpBuilder& builder) {
  builder.expect_operand_count(0, 0);
  builder.op.kind = OpKind::Exit;
  builder.op.effect_handler = execute_exit;
  if (builder.function.is_kernel) builder.op.batch_mode = BatchMode::Exit;
}

void decode_trap(OpBuilder& builder) { builder.op.effect_handler = execute_trap; }

void decode_unsupported(OpBuilder& builder, std::string_view reason) {
  const ptx::Instruction* instruction = builder.info.instruction;
  builder.op = {.effect_handler = execute_unsupported,
                .guard = builder.op.guard,
                .kind = OpKind::Unsupported};
  builder.info = {.instruction = instruction,
                  .function_index = builder.info.function_index,
                  .guard_virtual_register = builder.info.guard_virtual_register,
                  .unsupported_reason = fmt::format("{} ({})", instruction->mnemonic, reason)};
}

}  // namespace lanewise::sim
