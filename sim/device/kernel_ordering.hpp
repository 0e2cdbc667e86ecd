#pragma once

#include <vector>

#include "sim/device/memory_footprint.hpp"
#include "sim/machine/program.hpp"

namespace lanewise::device {

/// A static analysis of how a kernel can order its accesses with the host and with other kernels.
class KernelOrdering {
 public:
  explicit KernelOrdering(const sim::Program& program);

  /// Whether the kernel has a fence, or an acquire or release access, at `scope` or wider.
  bool has_ordering_at(sim::Scope scope) const { return widest_ordering_scope_ >= scope; }
  /// Whether the kernel has a `griddepcontrol.launch_dependents`.
  bool has_launch_trigger() const { return has_launch_trigger_; }
  /// See LaunchOverlap.
  bool triggers_before_wait() const { return triggers_before_wait_; }

  /// Whether the instruction is `griddepcontrol.wait`.
  bool is_dependency_wait(sim::Pc pc) const { return is_wait_[pc.value]; }
  /// Whether a thread might reach `pc` without executing such a wait.
  bool may_precede_wait(sim::Pc pc) const { return may_precede_wait_[pc.value]; }
  /// The attributes that do not depend on the state of the launch.
  AccessAttributes get_attributes(const sim::AccessEvent& event) const;

 private:
  sim::Scope widest_ordering_scope_ = sim::Scope::Block;
  bool has_launch_trigger_ = false;
  bool triggers_before_wait_ = false;
  /// Indexed by Pc.
  std::vector<bool> is_wait_;
  std::vector<bool> may_precede_wait_;
  std::vector<bool> may_follow_trigger_;
  std::vector<bool> may_follow_system_fence_;
};

}  // namespace lanewise::device
