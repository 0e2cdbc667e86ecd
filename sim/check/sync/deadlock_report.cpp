#include "sim/check/sync/deadlock_report.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "sim/check/name_formatting.hpp"
#include "sim/machine/mbarrier.hpp"

namespace lanewise::sim {
namespace {

// What blocked lanes wait for.
struct WaitCondition {
  // Follows the verb "wait": "at barrier 0 for warp 1".
  std::string description;
  bool is_mbarrier = false;

  friend bool operator==(const WaitCondition&, const WaitCondition&) = default;
};

/// The lane groups, from any warps, that wait at the same site for the same condition.
struct WaiterGroup {
  Actor actor;
  WaitReason wait = WaitReason::None;
  WaitCondition condition;
  u32 warp_mask = 0;
};

/// Runs one iteration of a spin loop on a copy of the machine, to find what it polls.
class SpinLoopProbe final : public Observer {
 public:
  SpinLoopProbe(Machine machine, const Actor& actor) {
    constexpr u64 kMaxIterationSteps = 256;
    machine.enter_speculative_mode();
    const Warp& warp = machine.find_block(actor.block)->warps[actor.warp.value];
    const Subscribers subscribers{
        .instructions = {this}, .shared_accesses = {this}, .global_accesses = {this}};
    const u32 lane = actor.lanes.get_first_lane();
    for (u64 steps = 0;
         steps < kMaxIterationSteps && machine.get_status() == LaunchStatus::Running &&
         warp.live_lanes.contains(lane);
         ++steps) {
      const LaneGroup& group = warp.get_lane_group(lane);
      if (!machine.can_move(warp, group)) break;
      machine.advance({actor.block, actor.warp, group.lanes}, 1, subscribers);
    }
  }

  WaitCondition condition{"in a loop that cannot terminate"};

  void on_access(const Machine& machine, const AccessEvent& event) override {
    if (event.kind == AccessKind::Write) return;
    const u64 address = event.base.value + event.offsets[event.actor.lanes.get_first_lane()];
    condition = {fmt::format(
        "in a loop for {} to change",
        format_element_name(machine.get_launch(), event.space, address, event.actor.pc))};
  }

  void on_instruction(const Machine& machine, const InstructionEvent& event) override {
    const Actor& actor = event.actor;
    const OpKind kind = machine.get_program().get_op(actor.pc).kind;
    const std::vector<OperandUse>& operands = machine.get_program().get_op_info(actor.pc).operands;
    if (kind == OpKind::ClusterBarrier)
      condition = {"at the cluster barrier for the cluster's other threads"};
    if (kind != OpKind::Mbarrier || operands.empty() || actor.lanes.none()) return;

    const Block& block = *machine.find_block(actor.block);
    const Warp& warp = block.warps[actor.warp.value];
    const u32 lane = actor.lanes.get_first_lane();
    const Registers registers = machine.get_registers(warp, warp.get_lane_group(lane));
    const OperandUse& operand = operands.front();
    const auto address = static_cast<u32>(operand.address_offset +
                                          (ptx::get_type_size(operand.type) == 8
                                               ? registers.get_row<u64>(operand.slot)[lane]
                                               : registers.get_row<u32>(operand.slot)[lane]));
    if (address + sizeof(Mbarrier) > block.shared_memory.size()) return;
    const Mbarrier mbarrier = Mbarrier::load(&block.shared_memory[address]);
    const i64 pending_bytes = mbarrier.pending_bytes;
    condition.is_mbarrier = true;
    condition.description =
        fmt::format("at the mbarrier {}, whose phase is missing {} of its {}{}",
                    format_element_name(machine.get_launch(), ptx::Space::Shared, address),
                    u64{mbarrier.pending_count}, format_count(mbarrier.expected_count, "arrival"),
                    pending_bytes == 0 ? ""
                                       : fmt::format(" and has {} {} than it expects",
                                                     format_count(std::abs(pending_bytes), "byte"),
                                                     pending_bytes > 0 ? "fewer" : "more"));
  }
};

std::string describe_barrier_wait(const Block& block, const Warp& warp, const LaneGroup& group) {
  if (!group.has_arrived) {
    return fmt::format("at barrier {} for {}", group.barrier_id,
                       format_lanes(warp.live_lanes - group.lanes));
  }
  const BarrierState& barrier = block.barriers[group.barrier_id];
  if (barrier.expected_warp_count != 0) {
    return fmt::format("at barrier {}, which has {} of its {} threads", group.barrier_id,
                       std::popcount(barrier.arrived_warp_mask) * kWarpSize,
                       barrier.expected_warp_count * kWarpSize);
  }
  u32 live_warps = 0;
  for (u32 index = 0; index < block.warps.size(); ++index) {
    if (block.warps[index].live_lanes.any()) live_warps |= 1U << index;
  }
  return fmt::format("at barrier {} for {}", group.barrier_id,
                     format_warps(live_warps & ~barrier.arrived_warp_mask));
}

WaitCondition get_wait_condition(const Machine& machine, const Actor& actor) {
  const Block& block = *machine.find_block(actor.block);
  const Warp& warp = block.warps[actor.warp.value];
  const LaneGroup& group = warp.get_lane_group(actor.lanes.get_first_lane());
  switch (group.wait_reason) {
    case WaitReason::Barrier: return {describe_barrier_wait(block, warp, group)};
    case WaitReason::Collective:
      return {fmt::format("for {} of mask {:#010x}",
                          format_lanes((group.member_mask & warp.live_lanes) - group.lanes),
                          group.member_mask.get_bits())};
    case WaitReason::Memory: return SpinLoopProbe(machine, actor).condition;
    case WaitReason::Reconvergence:
    case WaitReason::None: break;
  }
  LaneMask spinning_lanes;
  for (const LaneGroup& other : warp.groups) {
    if (other.wait_reason == WaitReason::Memory) spinning_lanes |= other.lanes;
  }
  return {"on the reconvergence stack for " +
          format_lanes(spinning_lanes.any() ? spinning_lanes : warp.live_lanes - group.lanes)};
}

void add_waiter(std::vector<WaiterGroup>& waiter_groups, const Actor& actor, WaitReason wait,
                WaitCondition condition) {
  auto match = std::ranges::find_if(waiter_groups, [&](const WaiterGroup& waiter_group) {
    return waiter_group.actor.site == actor.site && waiter_group.actor.lanes == actor.lanes &&
           waiter_group.condition == condition;
  });
  if (match == waiter_groups.end())
    match = waiter_groups.insert(match, {actor, wait, std::move(condition)});
  match->warp_mask |= 1U << actor.warp.value;
}

std::vector<WaiterGroup> find_waiters(const Machine& machine, const Fault& fault) {
  const Block& block = *machine.find_block(fault.actor.block);
  std::vector<WaiterGroup> waiter_groups;
  for (const Actor& actor : fault.other_actors) {
    const WaitReason wait =
        block.warps[actor.warp.value].get_lane_group(actor.lanes.get_first_lane()).wait_reason;
    add_waiter(waiter_groups, actor, wait, get_wait_condition(machine, actor));
  }
  // List spinning lanes and lanes at a collective first: they are usually the cause, and lanes at a
  // barrier the effect.
  std::ranges::stable_partition(waiter_groups, [](const WaiterGroup& waiter_group) {
    return waiter_group.wait == WaitReason::Memory || waiter_group.wait == WaitReason::Collective;
  });
  return waiter_groups;
}

std::string format_waiter_group(const WaiterGroup& waiter_group) {
  const LaneMask lanes = waiter_group.actor.lanes;
  const bool is_full_warp = lanes.is_full();
  const bool is_singular =
      std::has_single_bit(waiter_group.warp_mask) && (is_full_warp || lanes.count() == 1);
  return fmt::format("{}{} {} {}", is_full_warp ? "" : format_lanes(lanes) + " of ",
                     format_warps(waiter_group.warp_mask), is_singular ? "waits" : "wait",
                     waiter_group.condition.description);
}

void add_waiter_locations(const Machine& machine, const std::vector<WaiterGroup>& waiter_groups,
                          Finding& finding) {
  constexpr std::size_t kMaxLocations = 8;
  for (std::size_t index = 0; index < std::min(waiter_groups.size(), kMaxLocations); ++index) {
    const std::string label = format_waiter_group(waiter_groups[index]);
    finding.locations.push_back(
        make_finding_location(machine.get_program(), waiter_groups[index].actor, label));
    if (index < 2) finding.message += (index == 0 ? "" : ", and ") + label;
  }
  finding.message += '.';
}

void set_mbarrier_advice(Finding& finding) {
  finding.reason =
      "A phase of an mbarrier or cuda::barrier completes only when it has received exactly the "
      "arrival count that it was initialized with, and the expected transaction bytes.";
  finding.fix =
      "Initialize it with the number of threads that arrive, call arrive_and_drop in threads that "
      "exit early, expect exactly the bytes that are copied, and flip the parity in each phase.";
}

void add_residency_advice(const Machine& machine, Finding& finding) {
  if (get_max_resident_blocks(machine.get_launch()) >= machine.get_launch().grid.count()) return;
  finding.reason +=
      fmt::format(" Only {} can be resident at once, and no other block starts until one exits.",
                  format_count(get_max_resident_blocks(machine.get_launch()), "block"));
  finding.fix += " Do not wait for a block that may not have started.";
}

}  // namespace

void describe_livelock(const Machine& machine, const Fault& fault, Finding& finding) {
  const Block& block = *machine.find_block(fault.actor.block);
  const std::string element_name =
      fault.size_bytes == 0
          ? ""
          : format_element_name(machine.get_launch(), fault.space, fault.address, fault.actor.pc);
  std::vector<WaiterGroup> waiter_groups;
  for (const Actor& actor : fault.other_actors) {
    WaitCondition condition{"in an infinite loop"};
    if (fault.size_bytes != 0 && actor.pc == fault.actor.pc) {
      condition.description += " that reads " + element_name;
    } else if (const SpinLoopProbe probe(machine, actor); probe.condition.is_mbarrier) {
      condition = probe.condition;
    }
    add_waiter(waiter_groups, actor, WaitReason::Memory, std::move(condition));
  }
  for (u32 index = 0; index < block.warps.size(); ++index) {
    const auto looping_actor = std::ranges::find(fault.other_actors, WarpId{index}, &Actor::warp);
    for (const LaneGroup& group : block.warps[index].groups) {
      if (looping_actor != fault.other_actors.end() && looping_actor->lanes.intersects(group.lanes))
        continue;
      if (group.wait_reason != WaitReason::Barrier && group.wait_reason != WaitReason::Collective)
        continue;
      const Actor actor = machine.make_actor(block, {index}, group);
      add_waiter(waiter_groups, actor, group.wait_reason, get_wait_condition(machine, actor));
    }
  }
  finding.message = fmt::format("Livelock: in {}, ", format_block(machine.get_launch(), block.id));
  add_waiter_locations(machine, waiter_groups, finding);
  finding.reason =
      "The threads keep running, but the state that controls their loops only repeats, so a higher "
      "step limit would not help.";
  finding.fix =
      fault.size_bytes == 0
          ? "Check the loop's exit condition, and that each iteration makes progress toward it."
          : fmt::format(
                "Check that some thread, on every path, sets {} to the value that terminates the "
                "loop.",
                element_name);
  if (fault.size_bytes != 0) add_residency_advice(machine, finding);
  if (waiter_groups.front().condition.is_mbarrier) set_mbarrier_advice(finding);
}

void describe_deadlock(const Machine& machine, const Fault& fault, Finding& finding) {
  const std::vector<WaiterGroup> waiter_groups = find_waiters(machine, fault);
  finding.message =
      fmt::format("Deadlock: in {}, ", format_block(machine.get_launch(), fault.actor.block));
  add_waiter_locations(machine, waiter_groups, finding);

  const auto has_wait = [&](WaitReason wait) {
    return std::ranges::contains(waiter_groups, wait, &WaiterGroup::wait);
  };
  if (machine.get_warp_model() == WarpModel::Lockstep &&
      (has_wait(WaitReason::Reconvergence) || has_wait(WaitReason::None))) {
    finding.reason =
        "Before Volta a warp has one program counter. After a branch it runs only the lanes on top "
        "of its reconvergence stack until they reach the reconvergence point, so they never "
        "observe progress by the other lanes. This is a model; Volta and later interleave the "
        "paths.";
    finding.fix =
        "Do not make lanes of one warp wait for each other across a branch. For a lock, put the "
        "critical section and the unlock inside the loop, or let one lane per warp contend for it.";
  } else if (waiter_groups.front().condition.is_mbarrier) {
    set_mbarrier_advice(finding);
  } else if (has_wait(WaitReason::Memory)) {
    finding.reason = "No runnable thread remains that could change the loop's exit condition.";
    finding.fix = "Check that the flag is set, or the lock released, on every path.";
    add_residency_advice(machine, finding);
  } else if (has_wait(WaitReason::Collective)) {
    finding.reason = "A warp collective waits for every lane of its mask that has not exited.";
    finding.fix =
        "Include only the lanes that reach the collective, and use the same mask in all of them.";
  } else {
    finding.reason = "Each barrier waits for threads that are blocked elsewhere or never arrive.";
    finding.fix = "Use the same barrier IDs and thread counts in all participating threads.";
  }
}

}  // namespace lanewise::sim
