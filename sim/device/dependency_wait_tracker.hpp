#pragma once

#include <map>

#include "sim/device/kernel_ordering.hpp"
#include "sim/machine/events.hpp"

namespace lanewise::device {

/// Tracks the threads of a programmatic dependent launch that are ordered after the previous
/// kernel: those that executed `griddepcontrol.wait`, and those that synchronize after any thread
/// of their block did.
class DependencyWaitTracker final : public sim::Observer {
 public:
  explicit DependencyWaitTracker(const KernelOrdering& ordering) : ordering_(ordering) {}

  void subscribe(sim::Subscribers& subscribers);
  /// Whether all lanes of `actor` are ordered after the previous kernel.
  bool has_waited(const sim::Actor& actor) const;

  void on_instruction(const sim::Machine& machine, const sim::InstructionEvent& event) override;
  void on_collective(const sim::Machine& machine, const sim::CollectiveEvent& event) override;
  void on_barrier_release(const sim::Machine& machine,
                          const sim::BarrierReleaseEvent& event) override;
  void on_block_end(const sim::Machine& machine, sim::BlockId block) override;

 private:
  void inherit_wait(const sim::Actor& actor);

  const KernelOrdering& ordering_;
  /// Indexed by warp, for each running block in which a thread has waited.
  std::map<sim::BlockId, std::array<sim::LaneMask, sim::kWarpSize>> waited_lanes_;
};

}  // namespace lanewise::device
