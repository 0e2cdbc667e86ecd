#include <algorithm>
#include <set>
#include <utility>

#include "sim/machine/branch_rules.hpp"
#include "sim/machine/decode/analysis_passes.hpp"

namespace lanewise::sim {
namespace {

bool is_strong_read(const Op& op) {
  return (op.kind == OpKind::Load || op.kind == OpKind::Atomic) && op.ordering != Ordering::Weak;
}

/// Adds to `locations` the strong reads that the exit condition of the loop of ops [`first`,
/// `last`] depends on.
void collect_exit_condition_reads(const FunctionCode& code, u32 first, u32 last,
                                  std::set<ptx::Location>& locations) {
  std::set<u32> exit_registers;
  for (u32 index = first; index <= last; ++index) {
    const Op& op = code.ops[index];
    const u32 target = op.target.value - code.function.entry.value;
    if (op.kind == OpKind::Branch && is_register(op.guard) && (target <= first || target > last)) {
      exit_registers.insert(op.guard.offset);
    }
  }
  const auto writes_exit_register = [&](const OperandUse& use) {
    return use.is_written && is_register(use.slot) && exit_registers.contains(use.slot.offset);
  };
  for (std::size_t previous_count = 0;
       std::exchange(previous_count, exit_registers.size()) != exit_registers.size();) {
    for (u32 index = last + 1; index-- > first;) {
      const OpInfo& info = code.op_infos[index];
      if (std::ranges::none_of(info.operands, writes_exit_register)) continue;
      if (is_strong_read(code.ops[index])) {
        locations.insert(info.instruction->location);
        continue;
      }
      for (const OperandUse& use : info.operands) {
        if (is_register(use.slot)) exit_registers.insert(use.slot.offset);
      }
    }
  }
}

}  // namespace

void mark_polling_reads(const FunctionCode& code) {
  if (std::ranges::none_of(code.ops, is_strong_read)) return;
  // Reads are matched by source location, because the compiler may peel a loop's first iteration.
  std::set<ptx::Location> locations;
  for (u32 index = 0; index < code.ops.size(); ++index) {
    const u32 target = code.ops[index].target.value - code.function.entry.value;
    if (code.ops[index].kind == OpKind::Branch && is_backward_jump({index}, {target})) {
      collect_exit_condition_reads(code, target, index, locations);
    }
  }
  for (u32 index = 0; index < code.ops.size(); ++index) {
    OpInfo& info = code.op_infos[index];
    info.is_polling_read =
        is_strong_read(code.ops[index]) && locations.contains(info.instruction->location);
  }
}

}  // namespace lanewise::sim
