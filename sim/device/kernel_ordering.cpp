#include "sim/device/kernel_ordering.hpp"

#include <algorithm>
#include <utility>

namespace lanewise::device {
namespace {

/// Marks the instructions that are reachable from `worklist` without passing one in `stops`. A call
/// may lead to any function, and a return to any call site.
std::vector<bool> find_reachable_ops(const sim::Program& program, std::vector<sim::Pc> worklist,
                                     const std::vector<bool>& stops = {}) {
  std::vector<bool> is_reachable(program.ops.size());
  bool has_called = false;
  const bool starts_in_callee = std::ranges::any_of(
      worklist, [&](sim::Pc pc) { return program.get_op_info(pc).function_index != 0; });
  for (u32 index = 0; starts_in_callee && index < program.ops.size(); ++index) {
    if (program.ops[index].kind == sim::OpKind::Call) worklist.push_back({index + 1});
  }
  while (!worklist.empty()) {
    const sim::Pc pc = worklist.back();
    worklist.pop_back();
    if (pc.value >= program.ops.size() || is_reachable[pc.value]) continue;
    is_reachable[pc.value] = true;
    const sim::Op& op = program.get_op(pc);
    const sim::OpInfo& info = program.get_op_info(pc);
    const bool is_guarded = info.guard_virtual_register.has_value();
    const bool ends_path = op.kind == sim::OpKind::Branch || op.kind == sim::OpKind::Return ||
                           op.kind == sim::OpKind::Exit || (!stops.empty() && stops[pc.value]);
    if (is_guarded || !ends_path) worklist.push_back({pc.value + 1});
    if (op.kind == sim::OpKind::Branch) {
      if (info.branch_targets.empty()) worklist.push_back(op.target);
      worklist.append_range(info.branch_targets);
    } else if (op.kind == sim::OpKind::Call && !std::exchange(has_called, true)) {
      for (const sim::DecodedFunction& function : std::span(program.functions).subspan(1))
        worklist.push_back(function.entry);
    }
  }
  return is_reachable;
}

}  // namespace

KernelOrdering::KernelOrdering(const sim::Program& program) : is_wait_(program.ops.size()) {
  std::vector<sim::Pc> waits;
  std::vector<sim::Pc> triggers;
  std::vector<sim::Pc> system_fences;
  for (sim::Pc pc; pc.value < program.ops.size(); ++pc.value) {
    const sim::Op& op = program.get_op(pc);
    const bool is_fence = op.kind == sim::OpKind::Fence;
    if (is_fence || op.ordering > sim::Ordering::Relaxed)
      widest_ordering_scope_ = std::max(widest_ordering_scope_, op.scope);
    if (is_fence && op.scope == sim::Scope::System) system_fences.push_back(pc);
    // Both instructions have no effect within a launch, so they are decoded as hints.
    const std::string_view mnemonic = program.get_op_info(pc).get_mnemonic();
    if (mnemonic == "griddepcontrol.launch_dependents") triggers.push_back(pc);
    if (mnemonic == "griddepcontrol.wait") waits.push_back(pc);
  }
  for (const sim::Pc wait : waits) is_wait_[wait.value] = true;
  has_launch_trigger_ = !triggers.empty();
  may_precede_wait_ = find_reachable_ops(program, {program.functions.front().entry}, is_wait_);
  may_follow_trigger_ = find_reachable_ops(program, std::move(triggers));
  may_follow_system_fence_ = find_reachable_ops(program, std::move(system_fences));
  triggers_before_wait_ = std::ranges::all_of(waits, [&](sim::Pc wait) {
    return program.get_op_info(wait).function_index == 0 && may_follow_trigger_[wait.value];
  });
}

AccessAttributes KernelOrdering::get_attributes(const sim::AccessEvent& event) const {
  const u32 index = event.actor.pc.value;
  const bool is_weak = event.ordering == sim::Ordering::Weak;
  const bool is_write = sim::is_write(event.kind);
  return {.kind = event.kind,
          .is_strong = !is_weak && event.scope >= sim::Scope::Device,
          .is_host_flag = (!is_weak && (event.scope == sim::Scope::System ||
                                        has_ordering_at(sim::Scope::System))) ||
                          (is_write && may_follow_system_fence_[index]),
          // The trigger does not make a write visible, but a fence before it does.
          .precedes_launch_trigger =
              !may_follow_trigger_[index] && (!is_write || has_ordering_at(sim::Scope::Device))};
}

}  // namespace lanewise::device
