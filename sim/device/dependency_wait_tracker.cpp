#include "sim/device/dependency_wait_tracker.hpp"

#include "sim/machine/machine.hpp"

namespace lanewise::device {

void DependencyWaitTracker::subscribe(sim::Subscribers& subscribers) {
  subscribers.instructions.push_back(this);
  subscribers.synchronization.push_back(this);
  subscribers.lifecycle.push_back(this);
}

bool DependencyWaitTracker::has_waited(const sim::Actor& actor) const {
  if (!ordering_.may_precede_wait(actor.pc)) return true;
  const auto block = waited_lanes_.find(actor.block);
  return block != waited_lanes_.end() && block->second[actor.warp.value].contains_all(actor.lanes);
}

void DependencyWaitTracker::inherit_wait(const sim::Actor& actor) {
  if (const auto block = waited_lanes_.find(actor.block); block != waited_lanes_.end())
    block->second[actor.warp.value] |= actor.lanes;
}

void DependencyWaitTracker::on_instruction(const sim::Machine& machine,
                                           const sim::InstructionEvent& event) {
  const sim::Actor& actor = event.actor;
  if (actor.lanes == sim::LaneMask{}) return;
  const sim::Op& op = machine.get_program().get_op(actor.pc);
  if (ordering_.is_dependency_wait(actor.pc)) {
    waited_lanes_[actor.block][actor.warp.value] |= actor.lanes;
  } else if (op.kind == sim::OpKind::Mbarrier || op.kind == sim::OpKind::ClusterBarrier ||
             op.kind == sim::OpKind::Fence || sim::is_acquire_or_release(op.ordering)) {
    inherit_wait(actor);
  }
}

void DependencyWaitTracker::on_collective(const sim::Machine& /*machine*/,
                                          const sim::CollectiveEvent& event) {
  inherit_wait(event.actor);
}

void DependencyWaitTracker::on_barrier_release(const sim::Machine& /*machine*/,
                                               const sim::BarrierReleaseEvent& event) {
  for (u32 warp = 0; warp < sim::kWarpSize; ++warp) {
    if ((event.waiting_warp_mask >> warp & 1) != 0)
      inherit_wait({.block = event.block, .warp = {warp}, .lanes = sim::LaneMask::all()});
  }
}

void DependencyWaitTracker::on_block_end(const sim::Machine& /*machine*/, sim::BlockId block) {
  waited_lanes_.erase(block);
}

}  // namespace lanewise::device
