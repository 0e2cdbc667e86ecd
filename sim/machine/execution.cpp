#include "sim/machine/execution.hpp"

#include <stdexcept>

#include <fmt/format.h>

#include "sim/machine/block_batch/block_trace.hpp"
#include "sim/machine/cluster_position.hpp"
#include "sim/machine/instructions/instructions.hpp"

namespace lanewise::sim {
namespace {

[[noreturn, gnu::noinline]] void throw_illegal_move(const Move& move, std::string_view reason) {
  throw std::logic_error(fmt::format("illegal move of lanes {:#010x} of warp {} of block {}: {}",
                                     move.lanes.get_bits(), move.warp.value, move.block.value,
                                     reason));
}

}  // namespace

Execution::Execution(Machine& machine, const Move& move, const Subscribers& event_subscribers)
    : program(machine.get_program()),
      subscribers(event_subscribers),
      block(machine.get_mutable_block(move.block)),
      warp_id(move.warp),
      warp(block.warps.at(move.warp.value)),
      machine_(machine) {
  while (group_index_ < warp.groups.size() && !get_group().lanes.contains_all(move.lanes))
    ++group_index_;
  if (group_index_ == warp.groups.size() || move.lanes.none() ||
      !machine.can_move(warp, get_group())) {
    throw_illegal_move(move, "the lanes are not in one runnable group");
  }
  if (move.lanes != get_group().lanes) {
    if (machine.get_warp_model() == WarpModel::Lockstep)
      throw_illegal_move(move, "a lockstep group cannot be split");
    split_group(move.lanes);
    group_index_ = warp.groups.size() - 1;
  }
  if (get_group().wait_reason == WaitReason::Reconvergence) {
    record_skipped_barrier(*this);
    make_reconvergence_tracker().skip_reconvergence(get_group());
  }
  get_group().wait_reason = WaitReason::None;
  get_group().yield_step = 0;
  refresh_registers();
}

Execution::Execution(Machine& machine, Block& target_block, WarpId target_warp,
                     const Subscribers& event_subscribers, BlockTrace& trace)
    : program(machine.get_program()),
      subscribers(event_subscribers),
      block(target_block),
      warp_id(target_warp),
      warp(block.warps[target_warp.value]),
      block_trace(&trace),
      machine_(machine) {
  refresh_registers();
}

template <bool IsTraced>
void Execution::run_group(u64 max_steps) {
  constexpr u32 kTopDispatchBit = IsTraced ? 0 : kDispatchSiteCount / 2;
  const Op* const ops = program.ops.data();
  const LaneMask lanes = get_group().lanes;
  u64& step_count = machine_.counters_.warp_instructions;
  const u64 end_step = step_count + max_steps;
  const Op* op = ops + get_group().pc.value;
  ValueTracer* const tracer = subscribers.value_tracer;
  const auto store_pc = [&] { get_group().pc.value = static_cast<u32>(op - ops); };

  while (step_count != end_step) {
    ++step_count;
    const LaneMask active = lanes & registers.get_predicate(op->guard);
    if constexpr (IsTraced) {
      store_pc();
      for (Observer* observer : subscribers.instructions) {
        observer->on_instruction(machine_, {make_actor(active), lanes});
      }
      if (tracer != nullptr && tracer->needs_instruction_events()) {
        tracer->on_traced_instruction(machine_, {make_actor(active), lanes});
      }
    }

    if (op->compute_handler != nullptr) [[likely]] {
      if (active.any()) {
        dispatch_at_site<kTopDispatchBit>(op->dispatch_site, [&] {
          op->compute_handler(registers, op->operands, op->modifiers.bits, active);
        });
      }
      ++op;
    } else if (active.none() && op->kind != OpKind::Branch) {
      ++op;
    } else {
      store_pc();
      HandlerResult handler_result = HandlerResult::Next;
      dispatch_at_site<kTopDispatchBit>(
          op->dispatch_site, [&] { handler_result = op->effect_handler(*this, *op, active); });
      if (handler_result == HandlerResult::Yield) {
        result_.has_ended = true;
        return;
      }
      op = handler_result == HandlerResult::Next ? op + 1 : ops + get_group().pc.value;
    }

    if (op->is_reconvergence_point && !warp.reconvergence_points.empty()) {
      store_pc();
      result_.has_ended = make_reconvergence_tracker().is_at_reconvergence_point(get_group());
      if (result_.has_ended) return;
    }
    if (!IsTraced && tracer != nullptr && tracer->needs_instruction_events()) [[unlikely]] {
      store_pc();
      run_group<true>(end_step - step_count);
      return;
    }
  }
  store_pc();
}

Machine::AdvanceResult Execution::run(u64 max_steps) {
  const u64 start_step = get_counters().warp_instructions;
  const u32 lane_count = get_group().lanes.count();
  ValueTracer* const tracer = subscribers.value_tracer;
  if (tracer != nullptr) tracer->on_move(block, warp_id);
  if (subscribers.instructions.empty() &&
      (tracer == nullptr || !tracer->needs_instruction_events())) {
    run_group<false>(max_steps);
  } else {
    run_group<true>(max_steps);
  }
  result_.step_count = get_counters().warp_instructions - start_step;
  get_counters().thread_instructions += result_.step_count * lane_count;
  if (result_.has_ended && machine_.get_status() == LaunchStatus::Running)
    make_reconvergence_tracker().reconverge();
  return result_;
}

void Execution::finish_block() {
  if (++machine_.finished_block_count_ == get_launch().grid.count() && !machine_.fault_) {
    machine_.status_ = LaunchStatus::Finished;
    get_launch().memory.release(std::exchange(machine_.workspace_, {}));
  }
  for (Observer* observer : subscribers.lifecycle) observer->on_block_end(machine_, block.id);
}

Address Execution::get_or_allocate_workspace() {
  if (machine_.workspace_ == Address{}) {
    const u64 block_count = std::min(get_launch().grid.count(), kMaxWorkspaceBlocks);
    machine_.workspace_ =
        get_launch().memory.allocate(8 + 8 * block_count, {.name = std::string(kWorkspaceName)});
  }
  return machine_.workspace_;
}

Block* Execution::find_cluster_peer(u32 rank) {
  const std::optional<BlockId> peer_id = ClusterPosition(get_launch(), block).get_peer_id(rank);
  const Block* peer = peer_id ? machine_.find_block(*peer_id) : nullptr;
  return peer != nullptr && peer->live_warp_count != 0 ? &machine_.get_mutable_block(*peer_id)
                                                       : nullptr;
}

void Execution::switch_to_lane_group(u32 lane) {
  group_index_ = static_cast<std::size_t>(&warp.get_lane_group(lane) - warp.groups.data());
  refresh_registers();
}

void Execution::split_off_inactive_lanes(const Op& op, LaneMask active) {
  if (active == get_group().lanes) return;
  make_reconvergence_tracker().add_reconvergence_point(get_group(), op.reconvergence_pc);
  ++split_group(get_group().lanes - active).pc.value;
}

void Execution::report_fault(Fault fault) {
  if (block_trace != nullptr) {
    block_trace->is_aborted = true;
  } else {
    machine_.report_fault(std::move(fault), subscribers);
  }
}

HandlerResult Execution::raise_fault(LaneMask lanes, Fault fault) {
  fault.actor = make_actor(lanes);
  report_fault(std::move(fault));
  return machine_.get_status() == LaunchStatus::Running ? HandlerResult::Next
                                                        : HandlerResult::Yield;
}

}  // namespace lanewise::sim
