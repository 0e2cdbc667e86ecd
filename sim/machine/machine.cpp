#include "sim/machine/machine.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "sim/machine/execution.hpp"
#include "sim/machine/livelock_detector.hpp"
#include "sim/machine/memory/address_windows.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim {
namespace {

/// Backs scratch operands when registers are read outside a move.
constexpr std::array<CacheLine, kScratchCacheLineCount> kEmptyScratch{};

std::vector<std::array<Row<u32>, 3>> compute_thread_indices(const Launch& launch) {
  const Dim3 block = launch.block;
  std::vector<std::array<Row<u32>, 3>> warps(launch.get_warps_per_block());
  for (u32 thread = 0; thread < block.count(); ++thread) {
    const Dim3 coordinates = block.to_coordinates(thread);
    auto& [x, y, z] = warps[thread / kWarpSize];
    x[thread % kWarpSize] = coordinates.x;
    y[thread % kWarpSize] = coordinates.y;
    z[thread % kWarpSize] = coordinates.z;
  }
  return warps;
}

void reset_warp(Warp& warp, LaneMask lanes, const DecodedFunction& kernel) {
  warp.live_lanes = lanes;
  warp.groups.assign(1, {.lanes = lanes, .pc = kernel.entry});
  warp.reconvergence_points.clear();
  warp.pending_copies.clear();
  warp.cluster_arrived_lanes = warp.cluster_released_lanes = {};
  warp.reset_frames(kernel.frame_size);
}

}  // namespace

ExecutionCounters& ExecutionCounters::operator+=(const ExecutionCounters& more) {
  warp_instructions += more.warp_instructions;
  thread_instructions += more.thread_instructions;
  shared_wavefronts += more.shared_wavefronts;
  ideal_shared_wavefronts += more.ideal_shared_wavefronts;
  global_sectors += more.global_sectors;
  return *this;
}

Machine::Machine(Launch launch, WarpModel model) : launch_(std::move(launch)), warp_model_(model) {
  if (const auto error = find_launch_error(launch_)) throw InputError(*error);
  max_resident_blocks_ = get_max_resident_blocks(launch_);
  thread_indices_ =
      std::make_shared<const std::vector<std::array<Row<u32>, 3>>>(compute_thread_indices(launch_));
}

const Block* Machine::find_block_slow_path(BlockId id) const {
  const auto found = std::ranges::lower_bound(blocks_, id, {}, &Block::id);
  return found != blocks_.end() && found->id == id ? &*found : nullptr;
}

void Machine::throw_not_resident(BlockId id) {
  throw std::logic_error(fmt::format("block {} is not resident", id.value));
}

Registers Machine::get_registers(const Warp& warp, const LaneGroup& group) const {
  return warp.get_registers(group, get_program(), kEmptyScratch.data());
}

Actor Machine::make_actor(const Block& block, WarpId warp, const LaneGroup& group) const {
  Actor actor{block.id, warp, group.lanes, group.pc, group.pc};
  if (group.call_stack.empty() || get_program().is_user_code(group.pc)) return actor;
  for (const CallFrame& frame : group.call_stack) {
    if (get_program().is_user_code(frame.call_pc)) actor.site = frame.call_pc;
  }
  return actor;
}

bool Machine::can_start_block() const {
  return started_block_count_ < launch_.grid.count() &&
         started_block_count_ - finished_block_count_ < max_resident_blocks_;
}

void Machine::initialize_block(Block& block, BlockId id) const {
  block.id = id;
  block.coordinates = launch_.grid.to_coordinates(id.value);
  block.barriers = {};
  block.cluster_barrier_phase = 0;
  block.shared_memory.assign(launch_.get_shared_end(), std::byte{0});
  block.live_warp_count = launch_.get_warps_per_block();
  block.warps.resize(block.live_warp_count);
  for (u32 warp = 0; warp < block.live_warp_count; ++warp) {
    const auto remaining_threads = static_cast<u32>(launch_.block.count()) - warp * kWarpSize;
    reset_warp(block.warps[warp], LaneMask::from_lane_count(remaining_threads),
               get_program().functions.front());
  }
}

void Machine::start_block(BlockId id, const Subscribers& subscribers) {
  // Reusing a finished block's storage keeps it in the host's cache.
  Block block;
  if (const auto finished = std::ranges::find(blocks_, 0U, &Block::live_warp_count);
      finished != blocks_.end()) {
    block = std::move(*finished);
    std::erase_if(blocks_, [](const Block& other) { return other.live_warp_count == 0; });
  }
  initialize_block(block, id);
  blocks_.insert(std::ranges::lower_bound(blocks_, id, {}, &Block::id), std::move(block));
  ++started_block_count_;
  for (Observer* observer : subscribers.lifecycle) observer->on_block_start(*this, id);
}

bool Machine::can_move(const Block& block) const {
  return std::ranges::any_of(block.warps, [&](const Warp& warp) {
    return std::ranges::any_of(warp.groups,
                               [&](const auto& group) { return can_move(warp, group); });
  });
}

std::vector<Move> Machine::get_legal_moves(const Block& block) const {
  std::vector<Move> moves;
  for (u32 warp = 0; warp < block.warps.size(); ++warp) {
    for (const LaneGroup& group : block.warps[warp].groups) {
      if (can_move(block.warps[warp], group)) moves.push_back({block.id, {warp}, group.lanes});
    }
  }
  return moves;
}

Machine::AdvanceResult Machine::advance(const Move& move, u64 max_steps,
                                        const Subscribers& subscribers) {
  Execution execution(*this, move, subscribers);
  const u64 next_check_step = get_next_livelock_check(counters_.warp_instructions);
  const AdvanceResult result = execution.run(std::min(
      max_steps, std::min(launch_.step_limit, next_check_step) - counters_.warp_instructions));
  if (counters_.warp_instructions == next_check_step && status_ == LaunchStatus::Running &&
      finished_at_last_check_ &&
      std::exchange(*finished_at_last_check_, finished_block_count_) == finished_block_count_) {
    if (auto fault = find_livelock(*this, move.block)) report_fault(std::move(*fault), subscribers);
  }
  if (status_ == LaunchStatus::Running && counters_.warp_instructions == launch_.step_limit) {
    report_fault(make_no_progress_fault(Fault::Kind::StepLimit, execution.block, move.warp),
                 subscribers);
  }
  return result;
}

void Machine::merge_ready_groups(BlockId id, WarpId warp, const Subscribers& subscribers) {
  ReconvergenceTracker(*this, get_mutable_block(id), warp, subscribers).merge_ready_groups();
}

bool Machine::is_deadlocked() const {
  return status_ == LaunchStatus::Running && !can_start_block() &&
         std::ranges::none_of(blocks_, [&](const Block& block) { return can_move(block); });
}

void Machine::report_deadlock(const Subscribers& subscribers) {
  const Block& unfinished_block =
      *std::ranges::find_if(blocks_, [](const Block& block) { return block.live_warp_count != 0; });
  report_fault(make_no_progress_fault(Fault::Kind::Deadlock, unfinished_block, {}), subscribers);
}

void Machine::enter_speculative_mode() {
  launch_.memory.detach_from_host();
  launch_.step_limit = ~u64{0};
  finished_at_last_check_.reset();
  ++memory_version_;
}

// Attributes the fault to a looping group, or else to the first group that is not just waiting to
// reconverge.
Fault Machine::make_no_progress_fault(Fault::Kind kind, const Block& block,
                                      WarpId preferred_warp) const {
  Fault fault{.kind = kind, .actor = {.block = block.id, .warp = preferred_warp}};
  int max_priority = 0;
  for (u32 warp = 0; warp < block.warps.size(); ++warp) {
    for (const LaneGroup& group : block.warps[warp].groups) {
      fault.other_actors.push_back(make_actor(block, {warp}, group));
      const bool is_looping =
          group.wait_reason == WaitReason::Memory || group.wait_reason == WaitReason::None;
      const int priority = group.wait_reason == WaitReason::Reconvergence ? 1
                           : !is_looping                                  ? 2
                           : warp != preferred_warp.value                 ? 3
                                                                          : 4;
      if (priority > max_priority) fault.actor = fault.other_actors.back();
      max_priority = std::max(max_priority, priority);
    }
  }
  return fault;
}

void Machine::report_fault(Fault fault, const Subscribers& subscribers) {
  for (Observer* observer : subscribers.lifecycle) observer->on_fault(*this, fault);
  if (!fault.is_fatal) return;
  status_ = LaunchStatus::Faulted;
  fault_ = std::move(fault);
}

}  // namespace lanewise::sim
