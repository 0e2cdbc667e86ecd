#include "sim/machine/block_batch/block_interpreter.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "sim/machine/block_batch/memory_handlers.hpp"
#include "sim/machine/branch_rules.hpp"

namespace lanewise::sim {
namespace {

/// The size limit for the trace of one block.
constexpr std::size_t kMaxTraceBytes = std::size_t{16} << 20;
constexpr u16 kMaxEpoch = std::numeric_limits<u16>::max();

constexpr BlockMask kFirstWarpMask{LaneMask::from_lane(0), {LaneMask::all()}};

}  // namespace

BlockInterpreter::BlockInterpreter(Machine& machine, Block& block, BlockTrace& trace,
                                   bool records_branches)
    : block_(block),
      trace_(trace),
      records_branches_(records_branches),
      subscribers_{.synchronization = {this}},
      executions_(make_executions(machine)),
      block_program_(executions_),
      ops_(block_program_.get_ops()) {
  for (u32 warp = 0; warp < block.warps.size(); ++warp) {
    bind_frame_registers(warp);
    launched_.add_warp(warp, block.warps[warp].live_lanes);
  }
}

std::vector<Execution> BlockInterpreter::make_executions(Machine& machine) {
  std::vector<Execution> executions;
  executions.reserve(block_.warps.size());
  for (WarpId warp; warp.value < block_.warps.size(); ++warp.value)
    executions.emplace_back(machine, block_, warp, subscribers_, trace_);
  return executions;
}

void BlockInterpreter::bind_frame_registers(u32 warp) {
  Execution& execution = executions_[warp];
  execution.refresh_registers();
  block_program_.attach_uniform_file(execution.registers);
  registers_[warp] = execution.registers;
}

BlockInterpreter::Outcome BlockInterpreter::run(BlockStepLimits limits,
                                                ExecutionCounters& counters) {
  if (executions_.front().program.functions.front().reads_uninitialized_register)
    block_program_.zero_uniform_registers();
  limits_ = limits;
  counters_ = &counters;
  live_ = active_ = launched_;
  for (const u32 warp : launched_.warps) {
    block_.warps[warp].live_lanes = launched_.lanes[warp];
    executions_[warp].get_group().spin = {};
    if (call_stack_.empty()) continue;
    executions_[warp].get_group().call_stack.clear();
    bind_frame_registers(warp);
  }
  call_stack_.clear();
  pending_paths_.clear();
  reconvergence_stack_.clear();
  spin_detector_.reset();
  uncounted_steps_ = counted_steps_ = steps_at_last_barrier_ = 0;

  for (const BlockOp* op = ops_; op != nullptr;) {
    ++uncounted_steps_;
    if (op->is_block_uniform) {
      if (op->needs_all_lanes && !are_all_lanes_active()) [[unlikely]] {
        block_program_.mark_non_uniform(get_pc(*op));
        return Outcome::NeedsRetry;
      }
      if (op->compute_handler != nullptr) {
        dispatch_at_site(op->dispatch_site, [&] {
          op->compute_handler(registers_[0], op->operands, op->modifiers.bits, LaneMask::all());
        });
      } else if (!invoke_handler(*op, kFirstWarpMask)) {
        return Outcome::Aborted;
      }
      ++op;
    } else if (op->block_compute_handler != nullptr && !op->is_guarded) {
      dispatch_at_site(op->dispatch_site, [&] {
        op->block_compute_handler(registers_.data(), op->operands, op->modifiers.bits, active_);
      });
      ++op;
    } else if (op = execute_op(*op); op == nullptr) {
      break;
    }
    if (op->is_reconvergence_point && !reconvergence_stack_.empty()) op = reconverge_lanes(op);
  }
  return is_within_limits() ? Outcome::Finished : Outcome::Aborted;
}

const BlockOp* BlockInterpreter::abort_speculation() {
  trace_.is_aborted = true;
  return nullptr;
}

void BlockInterpreter::count_instructions() {
  u32 thread_count = 0;
  for (const u32 warp : active_.warps) thread_count += active_.lanes[warp].count();
  counters_->warp_instructions += uncounted_steps_ * active_.warps.count();
  counters_->thread_instructions += uncounted_steps_ * thread_count;
  counted_steps_ += std::exchange(uncounted_steps_, 0);
}

bool BlockInterpreter::is_within_limits() {
  return !trace_.is_aborted && trace_.get_size_bytes() < kMaxTraceBytes &&
         counters_->warp_instructions + uncounted_steps_ * active_.warps.count() <
             limits_.block_steps &&
         counted_steps_ + uncounted_steps_ - steps_at_last_barrier_ < limits_.warp_steps;
}

BlockMask BlockInterpreter::evaluate_guard(const BlockOp& op) const {
  BlockMask enabled;
  for (const u32 warp : active_.warps)
    enabled.add_warp(warp, active_.lanes[warp] & registers_[warp].get_predicate(op.guard));
  return enabled;
}

const BlockOp* BlockInterpreter::execute_op(const BlockOp& op) {
  const BatchMode mode = op.batch_mode;
  if (mode == BatchMode::Branch) return execute_branch(op);
  if (mode == BatchMode::Call) return execute_call(op);
  if (mode == BatchMode::Return) return execute_return(op);
  if (mode == BatchMode::Barrier && !try_pass_barrier()) return abort_speculation();
  if (!op.is_guarded) {
    if (mode == BatchMode::Exit) return execute_exit(op, active_);
    return invoke_handler(op, active_) ? &op + 1 : abort_speculation();
  }
  const BlockMask enabled = evaluate_guard(op);
  if (enabled.warps.none()) return &op + 1;
  if (mode == BatchMode::Exit) return execute_exit(op, enabled);
  return invoke_handler(op, enabled) ? &op + 1 : abort_speculation();
}

bool BlockInterpreter::invoke_handler(const BlockOp& op, const BlockMask& active) {
  trace_.pc = get_pc(op);
  if (op.block_effect_handler != nullptr) [[likely]] {
    bool succeeded = false;
    dispatch_at_site(op.dispatch_site,
                     [&] { succeeded = op.block_effect_handler(executions_.data(), op, active); });
    return succeeded && (op.ordering == Ordering::Weak || !may_be_polling(active));
  }
  if (op.block_compute_handler != nullptr) {
    op.block_compute_handler(registers_.data(), op.operands, op.modifiers.bits, active);
    return true;
  }
  if (op.compute_handler != nullptr) {
    for (const u32 warp : active.warps)
      op.compute_handler(registers_[warp], op.operands, op.modifiers.bits, active.lanes[warp]);
    return true;
  }
  if (op.batch_mode == BatchMode::Skip) return true;
  if (op.batch_mode != BatchMode::PerWarp && op.batch_mode != BatchMode::PerFullWarp) return false;
  for (const u32 warp : active.warps) {
    if (op.batch_mode == BatchMode::PerFullWarp && active.lanes[warp] != launched_.lanes[warp])
      return false;
    executions_[warp].get_group().pc = trace_.pc;
    if (op.effect_handler(executions_[warp], op, active.lanes[warp]) != HandlerResult::Next)
      return false;
  }
  return true;
}

bool BlockInterpreter::may_be_polling(const BlockMask& active) {
  for (const u32 warp : active.warps) {
    if (spin_detector_.may_be_polling({warp}, executions_[warp].get_group())) return true;
  }
  return false;
}

void BlockInterpreter::on_collective(const Machine& /*machine*/, const CollectiveEvent& event) {
  const u32 warp = event.actor.warp.value;
  if (event.inactive_source_readers.any() ||
      !event.actor.lanes.contains_all(event.member_mask & launched_.lanes[warp]))
    abort_speculation();
  if (event.kind == OpKind::SyncWarp && event.member_mask.is_full() &&
      ++trace_.warp_epochs[warp].syncwarp_phase == kMaxEpoch)
    abort_speculation();
}

bool BlockInterpreter::are_all_lanes_active() const {
  if (reconvergence_stack_.empty()) return true;
  if (active_.warps != live_.warps) return false;
  for (const u32 warp : live_.warps) {
    if (active_.lanes[warp] != live_.lanes[warp]) return false;
  }
  return true;
}

bool BlockInterpreter::try_pass_barrier() {
  const u64 previous_barrier_steps =
      std::exchange(steps_at_last_barrier_, counted_steps_ + uncounted_steps_);
  if (!are_all_lanes_active() ||
      steps_at_last_barrier_ - previous_barrier_steps >= limits_.warp_steps)
    return false;
  const auto interval = static_cast<u16>(trace_.warp_epochs[0].barrier_interval + 1);
  trace_.warp_epochs.fill({interval, 0});
  if (interval == trace_.private_traces.size()) trace_.private_traces.emplace_back();
  return interval != kMaxEpoch;
}

const BlockOp* BlockInterpreter::execute_exit(const BlockOp& op, const BlockMask& exiting) {
  count_instructions();
  BlockMask remaining;
  for (const u32 warp : active_.warps) {
    const LaneMask exited = exiting.warps.contains(warp) ? exiting.lanes[warp] : LaneMask{};
    remaining.add_warp(warp, active_.lanes[warp] - exited);
    block_.warps[warp].live_lanes = live_.lanes[warp] -= exited;
    if (live_.lanes[warp].none()) live_.warps -= LaneMask::from_lane(warp);
  }
  active_ = remaining;
  return remaining.warps.any() ? &op + 1 : reconverge_lanes(nullptr);
}

// Reconvergence entries are identified by their op alone, so recursion aborts speculation.
const BlockOp* BlockInterpreter::execute_call(const BlockOp& op) {
  const FunctionId callee = op.get_details<CallDetails>().callee;
  if (std::ranges::any_of(call_stack_, [&](const ActiveCall& outer) {
        return outer.op->get_details<CallDetails>().callee == callee;
      }))
    return abort_speculation();
  call_stack_.push_back({&op, reconvergence_stack_.size()});
  if (!switch_frames(op, op)) return abort_speculation();
  return ops_ + executions_.front().program.get_function(callee).entry.value;
}

const BlockOp* BlockInterpreter::execute_return(const BlockOp& op) {
  const ActiveCall active_call = call_stack_.back();
  if (reconvergence_stack_.size() != active_call.reconvergence_depth ||
      !switch_frames(op, *active_call.op))
    return abort_speculation();
  call_stack_.pop_back();
  return active_call.op + 1;
}

bool BlockInterpreter::switch_frames(const BlockOp& op, const BlockOp& call_op) {
  trace_.pc = get_pc(call_op);
  for (const u32 warp : active_.warps) {
    Execution& execution = executions_[warp];
    execution.get_group().lanes = active_.lanes[warp];
    execution.get_group().pc = get_pc(op);
    if (op.effect_handler(execution, op, active_.lanes[warp]) != HandlerResult::Jumped)
      return false;
    bind_frame_registers(warp);
    trace_frame_access(execution, op.kind, active_.lanes[warp]);
  }
  return true;
}

const BlockOp* BlockInterpreter::execute_branch(const BlockOp& op) {
  const BlockOp* const target = ops_ + op.target.value;
  if (is_backward_jump(get_pc(op), op.target) &&
      (spin_detector_.may_yield_at_backward_jump() || !is_within_limits()))
    return abort_speculation();
  if (!op.is_guarded) return target;
  if (op.guard.file == RegisterFile::Constant && reconvergence_stack_.empty()) {
    const LaneMask guard_mask = registers_[0].get_predicate(op.guard);
    if (guard_mask.is_full() || guard_mask.none()) return guard_mask.is_full() ? target : &op + 1;
  }

  BlockMask taken;
  BlockMask not_taken;
  const Slot guard = op.guard;
  for (const u32 warp : active_.warps) {
    const LaneMask guard_mask = registers_[warp].get_predicate(guard);
    taken.add_warp(warp, active_.lanes[warp] & guard_mask);
    not_taken.add_warp(warp, active_.lanes[warp] - guard_mask);
  }
  const LaneMask divergent_warps = taken.warps & not_taken.warps;
  if (records_branches_ && (divergent_warps.any() || !reconvergence_stack_.empty()))
    record_branches(op, taken, divergent_warps);
  if (taken.warps.none()) return &op + 1;
  return not_taken.warps.none() ? target : diverge_lanes(op, taken, not_taken, divergent_warps);
}

void BlockInterpreter::record_branches(const BlockOp& op, const BlockMask& taken,
                                       LaneMask divergent_warps) {
  const auto record_warps = [&](LaneMask warps, Pc reconvergence_pc) {
    for (const u32 warp : warps) {
      trace_.branches.push_back({get_pc(op),
                                 {warp},
                                 active_.lanes[warp],
                                 taken.lanes[warp],
                                 live_.lanes[warp],
                                 reconvergence_pc});
    }
  };
  if (op.reconvergence_pc) record_warps(divergent_warps, *op.reconvergence_pc);
  LaneMask uniform_warps =
      reconvergence_stack_.empty()
          ? LaneMask{}
          : (active_.warps - divergent_warps) & reconvergence_stack_.back().all_divergent_warps;
  for (auto entry = reconvergence_stack_.rbegin(); uniform_warps.any();
       uniform_warps -= entry++->divergent_warps) {
    if (uniform_warps.intersects(entry->divergent_warps))
      record_warps(uniform_warps & entry->divergent_warps, get_pc(*entry->reconvergence_op));
  }
}

const BlockOp* BlockInterpreter::diverge_lanes(const BlockOp& op, const BlockMask& taken,
                                               const BlockMask& not_taken,
                                               LaneMask divergent_warps) {
  count_instructions();
  const BlockOp* const reconvergence_op =
      op.reconvergence_pc ? ops_ + op.reconvergence_pc->value : nullptr;
  if (reconvergence_op == nullptr && !call_stack_.empty()) return abort_speculation();
  if (reconvergence_stack_.empty() ||
      reconvergence_stack_.back().reconvergence_op != reconvergence_op) {
    if (reconvergence_op != nullptr && std::ranges::contains(reconvergence_stack_, reconvergence_op,
                                                             &ReconvergenceEntry::reconvergence_op))
      return abort_speculation();
    const LaneMask outer_divergent_warps =
        reconvergence_stack_.empty() ? LaneMask{} : reconvergence_stack_.back().all_divergent_warps;
    reconvergence_stack_.push_back(
        {reconvergence_op, active_, {}, outer_divergent_warps, pending_paths_.size()});
  }
  if (reconvergence_op != nullptr) {
    reconvergence_stack_.back().divergent_warps |= divergent_warps;
    reconvergence_stack_.back().all_divergent_warps |= divergent_warps;
  }

  const BlockOp* const target = ops_ + op.target.value;
  if (target == reconvergence_op || &op + 1 == reconvergence_op) {
    active_ = target == reconvergence_op ? not_taken : taken;
    return target == reconvergence_op ? &op + 1 : target;
  }
  // The order of the sides differs between warps, so the taken side may have to run twice.
  LaneMask taken_first_warps;
  for (const u32 warp : divergent_warps) {
    if (is_taken_side_first(taken.lanes[warp], not_taken.lanes[warp]))
      taken_first_warps |= LaneMask::from_lane(warp);
  }
  if (taken_first_warps == divergent_warps) taken_first_warps = taken.warps;
  if (taken_first_warps != taken.warps)
    pending_paths_.push_back({target, {taken.warps - taken_first_warps, taken.lanes}});
  if (taken_first_warps.none()) {
    active_ = not_taken;
    return &op + 1;
  }
  pending_paths_.push_back({&op + 1, not_taken});
  active_ = {taken_first_warps, taken.lanes};
  return target;
}

/// Switches to a pending path or merges the lanes, if `op` is the innermost reconvergence point.
/// `op` is null if all lanes of the current path have exited.
const BlockOp* BlockInterpreter::reconverge_lanes(const BlockOp* op) {
  while (!reconvergence_stack_.empty()) {
    if (op != nullptr && op != reconvergence_stack_.back().reconvergence_op) {
      // Lanes that skip the innermost reconvergence point may merge with others in an order that
      // only a serial run determines.
      return op->is_reconvergence_point &&
                     std::ranges::contains(reconvergence_stack_, op,
                                           &ReconvergenceEntry::reconvergence_op)
                 ? abort_speculation()
                 : op;
    }
    count_instructions();
    const ReconvergenceEntry& entry = reconvergence_stack_.back();
    if (pending_paths_.size() > entry.outer_path_count) {
      op = pending_paths_.back().op;
      active_ = pending_paths_.back().lanes;
      pending_paths_.pop_back();
      continue;
    }
    active_.warps = {};
    for (const u32 warp : entry.lanes.warps)
      active_.add_warp(warp, entry.lanes.lanes[warp] & live_.lanes[warp]);
    op = active_.warps.any() ? entry.reconvergence_op : nullptr;
    reconvergence_stack_.pop_back();
  }
  return op;
}

}  // namespace lanewise::sim
