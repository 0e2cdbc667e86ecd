#include "sim/schedule/scheduler.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "support/input_error.hpp"

namespace lanewise::sim {
namespace {

/// Deducted from a block's time slice each time that all its lanes have yielded and are retried.
constexpr u64 kRoundPenaltySteps = kBlockQuantum / 64;

void validate_script(const Schedule& schedule, const Launch& launch) {
  const bool is_lockstep = get_warp_model(schedule.policy) == WarpModel::Lockstep;
  // Until the policy has run, no block has finished, so only the first wave can be resident.
  u64 block_count = std::min(launch.grid.count(), get_max_resident_blocks(launch));
  for (std::size_t index = 0; index < schedule.script.size(); ++index) {
    const ScriptEntry& entry = schedule.script[index];
    if (entry.at_step != 0 || entry.action != ScriptAction::Run) block_count = launch.grid.count();
    if (entry.block.value >= block_count || entry.warp.value >= launch.get_warps_per_block()) {
      throw InputError(fmt::format(
          "script entry {} names warp {} of block {}, but there are {} blocks of {} warps",
          index + 1, entry.warp.value, entry.block.value, block_count,
          launch.get_warps_per_block()));
    }
    if (is_lockstep && !entry.lanes.is_full()) {
      throw InputError(
          fmt::format("script entry {} has lanes {:#010x}, but the {} policy runs only full warps",
                      index + 1, entry.lanes.get_bits(), get_name(schedule.policy)));
    }
    if (entry.action == ScriptAction::Switch && !can_switch_policy(schedule.policy, entry.policy)) {
      throw InputError(
          fmt::format("script entry {} cannot switch from the {} policy to the {} policy: their "
                      "warp models differ",
                      index + 1, get_name(schedule.policy), get_name(entry.policy)));
    }
  }
}

}  // namespace

Scheduler::Scheduler(Schedule schedule, const Launch& launch)
    : schedule_(std::move(schedule)),
      policy_(&get_policy_info(schedule_.policy)),
      policy_state_(schedule_, launch.get_warps_per_block()),
      block_start_order_(launch, schedule_.block_order, schedule_.seed) {
  validate_script(schedule_, launch);
}

void Scheduler::start_block_slice(Machine& machine, const Subscribers& subscribers) {
  start_next_block(machine, subscribers);
  begin_block_slice(machine, block_start_order_.get_block(machine.get_started_block_count() - 1));
}

void Scheduler::run(Machine& machine, u64 steps, const Subscribers& subscribers) {
  run_time_slices(machine, steps, subscribers, false);
}

bool Scheduler::run_block(Machine& machine, u64 steps, const Subscribers& subscribers) {
  return run_time_slices(machine, steps, subscribers, true);
}

bool Scheduler::run_time_slices(Machine& machine, u64 steps, const Subscribers& subscribers,
                                bool is_single_block) {
  while (steps != 0 && machine.get_status() == LaunchStatus::Running) {
    if (!slice_) {
      slice_ = choose_next_slice(machine, subscribers, is_single_block);
      if (!slice_) break;
      slice_->steps = std::min(slice_->steps, get_steps_to_next_entry(machine));
    }
    const Machine::AdvanceResult progress =
        machine.advance(slice_->move, std::min(steps, slice_->steps), subscribers);
    steps -= progress.step_count;
    slice_->steps -= progress.step_count;
    if (progress.has_ended || slice_->steps == 0) slice_.reset();
    if (progress.has_reached_barrier) policy_state_.warp_slice_end = 0;
  }
  if (!slice_ && machine.is_deadlocked()) machine.report_deadlock(subscribers);
  return steps == 0 && machine.get_status() == LaunchStatus::Running;
}

std::vector<ScriptEntry> Scheduler::get_executed_script(const Machine& machine) const {
  std::vector<ScriptEntry> entries = schedule_.script;
  entries.resize(script_position_ + (script_entry_start_step_ ? 1 : 0));
  if (script_entry_start_step_)
    entries.back().steps = machine.get_step_count() - *script_entry_start_step_;
  return entries;
}

u64 Scheduler::get_steps_to_next_entry(const Machine& machine) const {
  if (script_position_ == schedule_.script.size() || script_entry_start_step_) return ~u64{0};
  return schedule_.script[script_position_].at_step - machine.get_step_count();
}

void Scheduler::start_next_block(Machine& machine, const Subscribers& subscribers) {
  machine.start_block(block_start_order_.get_block(machine.get_started_block_count()), subscribers);
  policy_state_.suspended_lanes.record_block_start(machine.get_step_count());
}

std::optional<TimeSlice> Scheduler::choose_next_slice(Machine& machine,
                                                      const Subscribers& subscribers,
                                                      bool is_single_block) {
  if (script_position_ < schedule_.script.size()) {
    if (const auto slice = choose_scripted_slice(machine, subscribers)) return slice;
  }
  SuspendedLanes& suspended_lanes = policy_state_.suspended_lanes;
  if (!suspended_lanes.empty()) suspended_lanes.remove_expired(machine.get_step_count());
  while (true) {
    const Block* block = machine.find_block(current_block_);
    if (block != nullptr && block->live_warp_count != 0 &&
        machine.get_step_count() < block_slice_end_) {
      if (const auto slice = policy_->choose_slice(policy_state_, machine, *block, subscribers))
        return slice;
      // Lanes that yielded may be waiting for a value that their own block has since written.
      if (round_memory_version_ != machine.get_memory_version()) {
        block_slice_end_ -= std::min(block_slice_end_, kRoundPenaltySteps);
        begin_round(machine);
        continue;
      }
    }
    if (is_single_block) return std::nullopt;
    if (switch_to_next_block(machine, subscribers)) continue;
    if (const std::optional<Move> move = suspended_lanes.finish_pass(machine)) {
      begin_block_slice(machine, move->block);
      return TimeSlice{*move, kWarpQuantum};
    }
    const auto runnable = std::ranges::find_if(
        machine.get_blocks(), [&](const Block& candidate) { return machine.can_move(candidate); });
    if (runnable == machine.get_blocks().end()) return std::nullopt;
    begin_block_slice(machine, runnable->id);
  }
}

// Prefers the next resident block that can move, then a new block. If blocks start out of order, a
// new block is preferred, since the resident ones may be waiting for it.
bool Scheduler::switch_to_next_block(Machine& machine, const Subscribers& subscribers) {
  const std::vector<Block>& blocks = machine.get_blocks();
  if (block_start_order_.is_ascending() || !machine.can_start_block()) {
    const auto next =
        std::find_if(std::ranges::upper_bound(blocks, current_block_, {}, &Block::id), blocks.end(),
                     [&](const Block& block) { return machine.can_move(block); });
    if (next != blocks.end()) {
      begin_block_slice(machine, next->id);
      return true;
    }
  }
  if (!machine.can_start_block()) return false;
  const BlockId new_block = block_start_order_.get_block(machine.get_started_block_count());
  start_next_block(machine, subscribers);
  begin_block_slice(machine, new_block);
  return true;
}

void Scheduler::begin_block_slice(const Machine& machine, BlockId block) {
  current_block_ = block;
  block_slice_end_ = machine.get_step_count() + policy_->choose_block_quantum(policy_state_);
  policy_state_.restart_warp_order();
  begin_round(machine);
}

void Scheduler::begin_round(const Machine& machine) {
  policy_state_.round_start_step = machine.get_step_count();
  round_memory_version_ = machine.get_memory_version();
}

std::optional<TimeSlice> Scheduler::choose_scripted_slice(Machine& machine,
                                                          const Subscribers& subscribers) {
  for (; script_position_ < schedule_.script.size();
       ++script_position_, script_entry_start_step_.reset()) {
    const ScriptEntry& entry = schedule_.script[script_position_];
    if (machine.get_step_count() < entry.at_step) break;
    if (!script_entry_start_step_) script_entry_start_step_ = machine.get_step_count();
    if (entry.action == ScriptAction::Switch) {
      policy_ = &get_policy_info(entry.policy);
      begin_block_slice(machine, current_block_);
      continue;
    }
    if (entry.action != ScriptAction::Run) {
      policy_state_.suspended_lanes.add(entry, machine.get_step_count());
      continue;
    }
    if (entry.steps && machine.get_step_count() - *script_entry_start_step_ >= *entry.steps)
      continue;
    const u64 position = block_start_order_.find_position(entry.block);
    while (machine.get_started_block_count() <= position && machine.can_start_block()) {
      start_next_block(machine, subscribers);
    }
    if (machine.find_block(entry.block) != nullptr &&
        machine.get_warp_model() == WarpModel::Independent) {
      machine.merge_ready_groups(entry.block, entry.warp, subscribers);
    }
    if (const std::optional<Move> move = find_scripted_move(machine, entry))
      return TimeSlice{*move, 1};
  }
  return std::nullopt;
}

}  // namespace lanewise::sim
