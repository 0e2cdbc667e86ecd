#include "sim/timeline/timeline.hpp"

#include <algorithm>
#include <utility>

#include "sim/engine/event_log.hpp"

namespace lanewise::sim {
namespace {

std::size_t estimate_unshared_bytes(const Machine& machine) {
  std::size_t bytes = sizeof(ReplayState) + machine.get_printf_output().size();
  for (const Block& block : machine.get_blocks()) {
    bytes += block.shared_memory.size();
    for (const Warp& warp : block.warps) {
      bytes +=
          sizeof(Warp) + warp.pending_copies.size() * sizeof(PendingCopy) +
          (warp.narrow_registers.size() + warp.wide_registers.size() + warp.local_memory.size()) *
              sizeof(CacheLine);
    }
  }
  for (const Allocation& allocation : machine.get_memory().get_allocations()) {
    bytes += sizeof(Allocation) +
             allocation.size() / Allocation::kPageBytes * 2 * sizeof(std::shared_ptr<void>);
  }
  return bytes;
}

bool shares_page(const Machine& machine, const Allocation& allocation, u64 offset) {
  const Allocation* counterpart =
      machine.get_memory().find_nearest_allocation(allocation.get_base());
  return counterpart != nullptr && counterpart->get_base() == allocation.get_base() &&
         counterpart->get_read_pointer(offset) == allocation.get_read_pointer(offset);
}

/// Returns the size of the global pages that `checkpoint` shares with neither `initial` nor
/// `later`.
std::size_t count_retained_page_bytes(const Machine& initial, const Machine& checkpoint,
                                      const Machine& later) {
  std::size_t bytes = 0;
  for (const Allocation& allocation : checkpoint.get_memory().get_allocations()) {
    for (u64 offset = 0; offset < allocation.size(); offset += Allocation::kPageBytes) {
      if (!shares_page(later, allocation, offset) && !shares_page(initial, allocation, offset)) {
        bytes += std::min<u64>(Allocation::kPageBytes, allocation.size() - offset);
      }
    }
  }
  return bytes;
}

}  // namespace

std::vector<Event> ReplayState::step() {
  EventLog log;
  run(1, log.add_to_subscribers({}));
  return std::move(log.events);
}

ReplayState CheckpointList::replay_to(u64 step) const {
  ReplayState state = *states[find_index(step)];
  state.run(step - state.get_step_count());
  return state;
}

Timeline::Timeline(const Simulation& initial_state, TimelineLimits limits)
    : limits_(limits), frontier_(initial_state) {
  limits_.initial_interval_steps = std::max<u64>(limits_.initial_interval_steps, 1);
  checkpoints_ = {{std::make_shared<ReplayState>(frontier_)}, limits_.initial_interval_steps};
}

void Timeline::extend(u64 step_count, const Subscribers& subscribers) {
  while (step_count > 0 && !is_complete()) {
    const u64 chunk_steps = std::min(
        step_count, checkpoints_.interval_steps - get_step_count() % checkpoints_.interval_steps);
    frontier_.run(chunk_steps, subscribers);
    step_count -= chunk_steps;
    checkpoint_if_due();
  }
}

ReplayState Timeline::seek(u64 step) {
  if (step > get_step_count()) extend(step - get_step_count());
  if (step > get_step_count()) return frontier_;

  const ReplayState& checkpoint = *checkpoints_.states[checkpoints_.find_index(step)];
  if (!seek_cache_ || seek_cache_->get_step_count() > step ||
      seek_cache_->get_step_count() < checkpoint.get_step_count()) {
    seek_cache_ = checkpoint;
  }
  const u64 margin_steps = limits_.initial_interval_steps;
  if (step - seek_cache_->get_step_count() > 2 * margin_steps)
    seek_cache_->run(step - seek_cache_->get_step_count() - margin_steps);

  ReplayState state = *seek_cache_;
  state.run(step - state.get_step_count());
  return state;
}

void Timeline::checkpoint_if_due() {
  if (is_complete() || get_step_count() != checkpoints_.states.size() * checkpoints_.interval_steps)
    return;
  add_checkpoint(std::make_shared<ReplayState>(frontier_));
  // While over a limit, drop every other checkpoint and double the interval.
  while (checkpoints_.states.size() > 1 && (checkpoints_.states.size() > limits_.max_checkpoints ||
                                            checkpoint_bytes_ > limits_.max_bytes)) {
    const auto old_states = std::exchange(checkpoints_.states, {checkpoints_.states.front()});
    checkpoint_bytes_ = 0;
    for (std::size_t i = 2; i < old_states.size(); i += 2) add_checkpoint(old_states[i]);
    checkpoints_.interval_steps *= 2;
  }
}

void Timeline::add_checkpoint(std::shared_ptr<const ReplayState> checkpoint) {
  checkpoint_bytes_ += estimate_unshared_bytes(checkpoint->get_machine()) +
                       count_retained_page_bytes(checkpoints_.states.front()->get_machine(),
                                                 checkpoints_.states.back()->get_machine(),
                                                 checkpoint->get_machine());
  checkpoints_.states.push_back(std::move(checkpoint));
}

}  // namespace lanewise::sim
