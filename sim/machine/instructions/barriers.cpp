#include <algorithm>

#include <fmt/format.h>

#include "sim/machine/execution.hpp"
#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/remaining_work.hpp"
#include "sim/machine/spin_detection.hpp"

namespace lanewise::sim {
namespace {

using ptx::Type;

// Op::operands. The last two are present only for a reduction.
constexpr u32 kBarrierIdOperand = 0;
constexpr u32 kThreadCountOperand = 1;
constexpr u32 kVoteOperand = 2;
constexpr u32 kBarrierResultOperand = 3;

const BarrierDetails& get_barrier_details(const Op& op) { return op.get_details<BarrierDetails>(); }

/// `group` must be waiting at a barrier.
const BarrierDetails& get_barrier_details(const Execution& execution, const LaneGroup& group) {
  return get_barrier_details(execution.program.get_op(group.pc));
}

bool is_reducing_barrier(const Op& op) {
  return get_barrier_details(op).mode == BarrierDetails::Mode::Reduce;
}

bool is_waiting_for_own_warp(const LaneGroup& group) {
  return group.wait_reason == WaitReason::Barrier && !group.has_arrived;
}

void add_votes(const Registers& registers, const Op& op, BarrierState& barrier, LaneMask lanes) {
  barrier.thread_count += lanes.count();
  barrier.true_vote_count += (registers.get_predicate(op.operands[kVoteOperand]) & lanes).count();
}

void write_reduction_result(const Registers& registers, const Op& op, const BarrierState& barrier,
                            LaneMask lanes) {
  const BarrierDetails::Reduction reduction = get_barrier_details(op).reduction;
  if (reduction == BarrierDetails::Reduction::Count) {
    for (const u32 lane : lanes)
      registers.get_row<u32>(op.operands[kBarrierResultOperand])[lane] = barrier.true_vote_count;
    return;
  }
  const bool result = reduction == BarrierDetails::Reduction::All
                          ? barrier.true_vote_count == barrier.thread_count
                          : barrier.true_vote_count != 0;
  registers.set_predicate(op.operands[kBarrierResultOperand], result ? lanes : LaneMask{}, lanes);
}

void resume_group(LaneGroup& group) {
  group.wait_reason = WaitReason::None;
  ++group.pc.value;
}

u32 get_expected_warp_count(const Block& block, const BarrierState& barrier) {
  return barrier.expected_warp_count != 0 ? barrier.expected_warp_count : block.live_warp_count;
}

void release_if_complete(Execution& execution, u32 barrier_id) {
  Block& block = execution.block;
  BarrierState& barrier = block.barriers[barrier_id];
  if (barrier.arrived_warp_mask == 0 || static_cast<u32>(std::popcount(barrier.arrived_warp_mask)) <
                                            get_expected_warp_count(block, barrier)) {
    return;
  }
  BarrierReleaseEvent event{block.id, barrier_id, barrier.arrived_warp_mask};
  for (const u32 warp_index : LaneMask(barrier.arrived_warp_mask)) {
    Warp& warp = block.warps[warp_index];
    for (LaneGroup& group : warp.groups) {
      if (group.wait_reason != WaitReason::Barrier || !group.has_arrived ||
          group.barrier_id != barrier_id)
        continue;
      if (const Op& op = execution.program.get_op(group.pc); is_reducing_barrier(op)) {
        write_reduction_result(execution.get_registers(warp, group), op, barrier, group.lanes);
      }
      resume_group(group);
      event.waiting_warp_mask |= 1U << warp_index;
    }
    ReconvergenceTracker tracker(execution.get_machine(), block, {warp_index},
                                 execution.subscribers);
    tracker.merge_ready_groups();
    tracker.reconverge();
  }
  event.is_block_wide =
      static_cast<u32>(std::popcount(event.waiting_warp_mask)) == block.live_warp_count;
  barrier = {};
  notify_observers(execution.subscribers.synchronization, [&](Observer& observer) {
    observer.on_barrier_release(execution.get_machine(), event);
  });
}

Actor make_group_actor(Execution& execution, const LaneGroup& group) {
  return execution.get_machine().make_actor(execution.block, execution.warp_id, group);
}

void check_barrier_divergence(Execution& execution) {
  const LaneGroup& first_group = execution.warp.groups.front();
  Fault fault{.kind = Fault::Kind::DivergentBarrier,
              .actor = make_group_actor(execution, first_group),
              .is_fatal = false};
  bool is_aligned = get_barrier_details(execution, first_group).is_aligned;
  for (const LaneGroup& group : execution.warp.groups) {
    if (group.pc == first_group.pc && group.call_stack == first_group.call_stack) {
      fault.actor.lanes |= group.lanes;
    } else {
      fault.other_actors.push_back(make_group_actor(execution, group));
      is_aligned |= get_barrier_details(execution, group).is_aligned;
    }
  }
  if (is_aligned && !fault.other_actors.empty()) execution.report_fault(std::move(fault));
}

/// Counts the warp's arrival, once all of its lanes wait at one barrier.
void arrive_if_complete(Execution& execution) {
  Warp& warp = execution.warp;
  const LaneGroup& first_group = warp.groups.front();
  const u32 barrier_id = first_group.barrier_id;
  if (!std::ranges::all_of(warp.groups, [&](const LaneGroup& group) {
        return is_waiting_for_own_warp(group) && group.barrier_id == barrier_id;
      })) {
    return;
  }
  if (warp.groups.size() > 1) check_barrier_divergence(execution);

  const Op& op = execution.program.get_op(first_group.pc);
  const BarrierDetails& details = get_barrier_details(op);
  BarrierState& barrier = execution.block.barriers[barrier_id];
  barrier.arrived_warp_mask |= 1U << execution.warp_id.value;
  if (details.has_thread_count) {
    const Registers registers = execution.get_registers(first_group);
    barrier.expected_warp_count =
        registers.get_row<u32>(
            op.operands[kThreadCountOperand])[first_group.lanes.get_first_lane()] /
        kWarpSize;
  }
  if (!execution.subscribers.synchronization.empty()) {
    BarrierArrivalEvent event{
        .actor = make_group_actor(execution, first_group),
        .barrier_id = barrier_id,
        .is_blocking = details.mode != BarrierDetails::Mode::Arrive,
        .is_block_wide = !details.has_thread_count,
        .is_aligned = details.is_aligned,
        .arrived_warp_count = static_cast<u32>(std::popcount(barrier.arrived_warp_mask)),
        .expected_warp_count = get_expected_warp_count(execution.block, barrier)};
    event.actor.lanes = warp.live_lanes;
    notify_observers(execution.subscribers.synchronization, [&](Observer& observer) {
      observer.on_barrier_arrival(execution.get_machine(), event);
    });
  }
  for (LaneGroup& group : warp.groups) {
    group.has_arrived = true;
    if (get_barrier_details(execution, group).mode == BarrierDetails::Mode::Arrive)
      resume_group(group);
  }
  release_if_complete(execution, barrier_id);
}

HandlerResult execute_barrier(Execution& execution, const Op& op, LaneMask active) {
  const u32 barrier_id =
      execution.registers.get_row<u32>(op.operands[kBarrierIdOperand])[active.get_first_lane()];
  const u32 thread_count =
      execution.registers.get_row<u32>(op.operands[kThreadCountOperand])[active.get_first_lane()];
  if (barrier_id >= kBarriersPerBlock || thread_count % kWarpSize != 0) {
    return execution.raise_fault(
        active, {.kind = Fault::Kind::InvalidBarrier,
                 .detail = barrier_id >= kBarriersPerBlock
                               ? fmt::format("the barrier id must be 0 to {}, got {}",
                                             kBarriersPerBlock - 1, barrier_id)
                               : fmt::format("the thread count must be a multiple of {}, got {}",
                                             kWarpSize, thread_count)});
  }
  if (is_reducing_barrier(op))
    add_votes(execution.registers, op, execution.block.barriers[barrier_id], active);
  execution.split_off_inactive_lanes(op, active);
  execution.mark_barrier_reached();
  LaneGroup& group = execution.get_group();
  group.wait_reason = WaitReason::Barrier;
  group.barrier_id = barrier_id;
  group.has_arrived = false;
  group.has_skipped_barrier = false;
  prevent_parking(group);  // Other warps depend on this warp's iterations.
  arrive_if_complete(execution);
  return HandlerResult::Yield;
}

/// In block-batched execution all threads arrive together, so only a reduction has any work to do.
bool execute_block_barrier(Execution* executions, const Op& op, const BlockMask& active) {
  if (is_reducing_barrier(op)) {
    BarrierState barrier;
    for (const u32 warp : active.warps)
      add_votes(executions[warp].registers, op, barrier, active.lanes[warp]);
    for (const u32 warp : active.warps)
      write_reduction_result(executions[warp].registers, op, barrier, active.lanes[warp]);
  }
  return true;
}

const LaneGroup* find_group_at_aligned_barrier(Execution& execution) {
  for (const LaneGroup& group : execution.warp.groups) {
    if (is_waiting_for_own_warp(group) && get_barrier_details(execution, group).is_aligned)
      return &group;
  }
  return nullptr;
}

}  // namespace

void record_skipped_barrier(Execution& execution) {
  LaneGroup& group = execution.get_group();
  group.has_skipped_barrier |= find_group_at_aligned_barrier(execution) != nullptr &&
                               has_remaining_work(execution.program, group.pc);
}

void update_barriers_after_exit(Execution& execution, const Actor& exited,
                                bool has_skipped_barrier) {
  if (execution.warp.live_lanes.none()) {
    for (u32 barrier_id = 0; barrier_id < kBarriersPerBlock; ++barrier_id) {
      if (execution.block.barriers[barrier_id].arrived_warp_mask != 0)
        release_if_complete(execution, barrier_id);
    }
    return;
  }
  if (const LaneGroup* waiting_group =
          has_skipped_barrier ? find_group_at_aligned_barrier(execution) : nullptr) {
    execution.report_fault({.kind = Fault::Kind::DivergentBarrier,
                            .actor = make_group_actor(execution, *waiting_group),
                            .is_fatal = false,
                            .other_actors = {exited}});
  }
  arrive_if_complete(execution);
}

void decode_barrier(OpBuilder& builder) {
  ptx::Mnemonic& mnemonic = builder.mnemonic;
  if (mnemonic.consume_modifier("warp")) return decode_sync_warp(builder);
  if (mnemonic.consume_modifier("cluster")) return decode_cluster_barrier(builder);
  using Mode = BarrierDetails::Mode;
  using Reduction = BarrierDetails::Reduction;
  Op& op = builder.op;
  mnemonic.consume_modifier("cta");
  BarrierDetails details{
      .mode = builder.consume_required_choice<Mode>(
          {{"sync", Mode::Sync}, {"arrive", Mode::Arrive}, {"red", Mode::Reduce}}),
      .is_aligned = mnemonic.consume_modifier("aligned") || mnemonic.get_opcode() == "bar"};

  const u32 result_count = details.mode == Mode::Reduce ? 1 : 0;
  builder.expect_operand_count(1 + 2 * result_count + (details.mode == Mode::Arrive ? 1 : 0),
                               2 + 2 * result_count);
  details.has_thread_count = builder.get_operand_count() == 2 + 2 * result_count;
  const ptx::Operand& barrier_id = builder.get_operand(result_count);
  builder.add_source(barrier_id, Type::U32);
  builder.add_source(
      details.has_thread_count ? builder.get_operand(result_count + 1) : kZeroOperand, Type::U32);
  if (details.mode == Mode::Reduce) {
    details.reduction = builder.consume_required_choice<Reduction>(
        {{"popc", Reduction::Count}, {"and", Reduction::All}, {"or", Reduction::Any}});
    op.type =
        builder.consume_type({details.reduction == Reduction::Count ? Type::U32 : Type::Pred});
    builder.add_source(builder.get_operand(builder.get_operand_count() - 1), Type::Pred);
    builder.add_destination(builder.get_operand(0), op.type);
  }
  op.kind = OpKind::Barrier;
  op.details = details;
  op.effect_handler = execute_barrier;
  // Block-batched execution knows only valid barriers for all threads of the block.
  if (!is_register(op.guard) && !details.has_thread_count &&
      barrier_id.kind == ptx::Operand::Kind::Integer &&
      static_cast<u64>(barrier_id.value) < kBarriersPerBlock) {
    op.block_effect_handler = execute_block_barrier;
    op.batch_mode = BatchMode::Barrier;
  }
}

}  // namespace lanewise::sim
