#pragma once

#include "sim/machine/decode/op_builder.hpp"
#include "sim/machine/machine.hpp"
#include "sim/machine/reconvergence_tracker.hpp"
#include "sim/machine/replicated_dispatch.hpp"

namespace lanewise::sim {

struct BlockTrace;

inline constexpr std::size_t kScratchCacheLineCount =
    (kSinkSlot.offset + kScratchRowBytes) / sizeof(CacheLine);

/// The workspace has cluster barrier cells for this many blocks. In larger grids, clusters share
/// cells.
inline constexpr u64 kMaxWorkspaceBlocks = u64{1} << 20;

/// Executes one move: the interpreter loop for a lane group, and the interface through which
/// instruction handlers access the machine.
class Execution {
 public:
  Execution(Machine& machine, const Move& move, const Subscribers& event_subscribers);
  /// For one warp of a BlockExecutor. The warp has a single lane group, which is never split.
  Execution(Machine& machine, Block& target_block, WarpId target_warp,
            const Subscribers& event_subscribers, BlockTrace& trace);
  Machine::AdvanceResult run(u64 max_steps);

  const Program& program;
  const Subscribers& subscribers;
  Block& block;
  const WarpId warp_id;
  Warp& warp;
  /// The registers of the running group.
  Registers registers;
  /// Set in block-batched execution, where it replaces counters, events and faults.
  BlockTrace* const block_trace = nullptr;

  const Machine& get_machine() const { return machine_; }
  Launch& get_launch() { return machine_.launch_; }
  ExecutionCounters& get_counters() { return machine_.counters_; }
  std::string& get_printf_output() { return machine_.printf_output_; }
  AccessPattern& get_cached_pattern() {
    return machine_.pattern_cache_.get_pattern(get_group().pc);
  }
  const Row<u32>& get_thread_indices(u32 axis) const {
    return (*machine_.thread_indices_)[warp_id.value][axis];
  }
  void mark_memory_changed() { ++machine_.memory_version_; }
  void mark_barrier_reached() { result_.has_reached_barrier = true; }
  void finish_block();
  /// The workspace has eight bytes for the grid barrier, then eight per block for cluster barriers.
  Address get_or_allocate_workspace();
  /// The block with this rank in the cluster, or null if it is not running.
  Block* find_cluster_peer(u32 rank);
  /// Makes the group that contains `lane` the running group.
  void switch_to_lane_group(u32 lane);
  /// While an asynchronous copy completes, events name this actor instead of the running group's
  /// instruction.
  std::optional<Actor> actor_override;

  LaneGroup& get_group() { return warp.groups[group_index_]; }
  const OpInfo& get_op_info() { return program.get_op_info(get_group().pc); }
  const DecodedFunction& get_function() { return program.functions[get_op_info().function_index]; }
  /// The end offset of the running function's local memory.
  u32 get_local_end() {
    return get_group().get_frame_base().local + get_function().frame_size.local +
           get_group().alloca_bytes;
  }
  Actor make_actor(LaneMask lanes) {
    const LaneGroup& group = get_group();
    if (!actor_override && group.call_stack.empty()) [[likely]] {
      return {block.id, warp_id, lanes, group.pc, group.pc};
    }
    Actor actor = actor_override ? *actor_override : machine_.make_actor(block, warp_id, group);
    actor.lanes = lanes;
    return actor;
  }
  Registers get_registers(const Warp& owner_warp, const LaneGroup& group) {
    return owner_warp.get_registers(group, program, scratch_.data());
  }
  Registers get_registers(const LaneGroup& group) { return get_registers(warp, group); }
  /// Must be called after the running group enters or leaves a function.
  void refresh_registers() { registers = get_registers(get_group()); }
  ReconvergenceTracker make_reconvergence_tracker() {
    return {machine_, block, warp_id, subscribers};
  }

  /// Moves `lanes` from the running group to a new group on top of the reconvergence stack.
  LaneGroup& split_group(LaneMask lanes) {
    return make_reconvergence_tracker().split_group(group_index_, lanes);
  }
  /// Removes `lanes` from `remaining_lanes`, which are those of the running group, and returns a
  /// group that has only `lanes`: a new one, or the running group if no other lane remains.
  LaneGroup& take_lanes(LaneMask& remaining_lanes, LaneMask lanes) {
    remaining_lanes -= lanes;
    return remaining_lanes.any() ? split_group(lanes) : get_group();
  }
  /// Splits the running group at an indirect branch or call, into one group for each distinct
  /// `get_target(lane)`, highest lane first. Calls `jump(group, target)` until it returns false.
  template <class GetTarget, class Jump>
  void split_by_target(const Op& op, LaneMask active, GetTarget get_target, Jump jump) {
    make_reconvergence_tracker().add_reconvergence_point(get_group(), op.reconvergence_pc);
    split_off_inactive_lanes(op, active);
    while (active.any()) {
      const auto target = get_target(active.get_last_lane());
      LaneMask same_target_lanes;
      for (const u32 lane : active) {
        if (get_target(lane) == target) same_target_lanes |= LaneMask::from_lane(lane);
      }
      if (!jump(take_lanes(active, same_target_lanes), target)) return;
    }
  }
  /// Moves the lanes whose guard is false to the next instruction, where they wait for `active`.
  void split_off_inactive_lanes(const Op& op, LaneMask active);

  /// Reports a fault in `lanes`. Returns Yield if it ended the launch, and Next otherwise.
  HandlerResult raise_fault(LaneMask lanes, Fault fault);
  void report_fault(Fault fault);

 private:
  template <bool IsTraced>
  void run_group(u64 max_steps);

  Machine& machine_;
  std::size_t group_index_ = 0;
  Machine::AdvanceResult result_;
  alignas(CacheLine) std::array<std::byte, kScratchCacheLineCount * sizeof(CacheLine)> scratch_;
};

inline HandlerResult to_handler_result(bool is_launch_running) {
  return is_launch_running ? HandlerResult::Next : HandlerResult::Yield;
}

/// Adapts `Handler` to a BlockEffectHandler. `Handler` must not depend on lane group state.
template <EffectHandler Handler>
bool execute_for_each_warp(Execution* executions, const Op& op, const BlockMask& active) {
  for (const u32 warp : active.warps) Handler(executions[warp], op, active.lanes[warp]);
  return true;
}

/// Sets the per-warp and block-batched handlers of an instruction that does not depend on lane
/// group state.
template <EffectHandler Handler>
void set_simple_effect_handlers(OpBuilder& builder) {
  builder.op.effect_handler = CpuDispatch<Handler>::get_function(builder.get_cpu_level());
  builder.set_block_handler(
      CpuDispatch<execute_for_each_warp<Handler>>::get_function(builder.get_cpu_level()));
}

}  // namespace lanewise::sim
