#include <algorithm>
#include <queue>
#include <set>
#include <utility>

#include "sim/machine/decode/analysis_passes.hpp"

namespace lanewise::sim {
namespace {

constexpr u32 kInvalidIndex = ~0U;

/// Calls `visitor(slot, is_written)` for each register that an op references.
template <class Visitor>
void for_each_register(Op& op, OpInfo& info, Visitor visitor) {
  const auto visit_if_register = [&](Slot& slot, bool is_written) {
    if (is_register(slot)) visitor(slot, is_written);
  };
  visit_if_register(op.guard, false);
  for (OperandUse& use : info.operands) visit_if_register(use.slot, use.is_written);
  for (auto& staged : info.staging.staged_operands) {
    visit_if_register(staged.register_slot, info.operands[staged.operand_index].is_written);
  }
  for (OpInfo::CallValue& argument : info.arguments) {
    if (argument.slot) visit_if_register(*argument.slot, false);
  }
  for (OpInfo::CallValue& result : info.results) {
    if (result.slot) visit_if_register(*result.slot, true);
  }
}

template <class Visitor>
void for_each_formal_register(DecodedFunction& function, Visitor visitor) {
  for (auto* formals : {&function.parameters, &function.results}) {
    for (OpInfo::CallValue& formal : *formals) {
      if (formal.slot) visitor(*formal.slot);
    }
  }
}

struct LiveInterval {
  RegisterFile file = RegisterFile::Narrow;
  /// The range of ops outside which the register is dead.
  u32 first_op = kInvalidIndex;
  u32 last_op = 0;
  /// The basic blocks that read the register before writing it, and those that write it
  /// unconditionally.
  std::vector<u32> upward_exposed_blocks;
  std::vector<u32> defining_blocks;
  u32 slot_offset = 0;
  bool is_read = false;

  void extend_to(u32 op_index) {
    first_op = std::min(first_op, op_index);
    last_op = std::max(last_op, op_index);
  }
};

std::vector<LiveInterval> compute_live_intervals(const FunctionCode& code,
                                                 const ptx::ControlFlowGraph& control_flow) {
  std::vector<LiveInterval> intervals(code.virtual_register_count);
  for (u32 index = 0; index < code.ops.size(); ++index) {
    const u32 block = control_flow.get_block_index(index);
    const auto add_block = [&](std::vector<u32>& blocks) {
      if (blocks.empty() || blocks.back() != block) blocks.push_back(block);
    };
    Op& op = code.ops[index];
    for_each_register(op, code.op_infos[index], [&](Slot slot, bool is_written) {
      LiveInterval& interval = intervals[slot.offset];
      interval.file = slot.file;
      interval.extend_to(index);
      interval.is_read |= !is_written;
      if (!is_written &&
          (interval.defining_blocks.empty() || interval.defining_blocks.back() != block)) {
        add_block(interval.upward_exposed_blocks);
      }
    });
    if (is_register(op.guard)) continue;
    for_each_register(op, code.op_infos[index], [&](Slot slot, bool is_written) {
      if (is_written) add_block(intervals[slot.offset].defining_blocks);
    });
  }
  for_each_formal_register(code.function, [&](Slot slot) {
    intervals[slot.offset].file = slot.file;
    intervals[slot.offset].is_read = true;
    intervals[slot.offset].extend_to(0);
    intervals[slot.offset].extend_to(static_cast<u32>(code.ops.size()));
  });

  // Walks backward from each upward-exposed read to the writes that reach it.
  std::vector<u32> last_visited_by(control_flow.get_blocks().size(), kInvalidIndex);
  for (u32 register_number = 0; register_number < intervals.size(); ++register_number) {
    LiveInterval& interval = intervals[register_number];
    std::vector<u32>& worklist = interval.upward_exposed_blocks;
    while (!worklist.empty()) {
      const u32 block = worklist.back();
      worklist.pop_back();
      if (std::exchange(last_visited_by[block], register_number) == register_number) continue;
      interval.extend_to(control_flow.get_blocks()[block].begin);
      code.function.reads_uninitialized_register |= block == 0;
      for (const u32 predecessor : control_flow.get_blocks()[block].predecessors) {
        interval.extend_to(control_flow.get_blocks()[predecessor].end - 1);
        if (!std::ranges::binary_search(interval.defining_blocks, predecessor))
          worklist.push_back(predecessor);
      }
    }
  }
  return intervals;
}

void extend_variable_intervals(const FunctionCode& code,
                               std::span<const ptx::SourceVariable> variables,
                               std::vector<LiveInterval>& intervals) {
  std::set<std::string_view> register_names;
  for (const ptx::SourceVariable& variable : variables) {
    for (const auto& location : variable.storage_ranges)
      register_names.insert(location.register_name);
  }
  const std::vector<ptx::Register>& registers = code.function.ptx_function->registers;
  for (std::size_t index = 0; !register_names.empty() && index < registers.size(); ++index) {
    // A register has two virtual register numbers; the second is for the upper half of a .b128.
    LiveInterval& interval = intervals[2 * index];
    if (interval.first_op == kInvalidIndex || !register_names.contains(registers[index].name))
      continue;
    interval.extend_to(0);
    interval.extend_to(static_cast<u32>(code.ops.size()));
  }
}

void mark_unused_results(const FunctionCode& code, const std::vector<LiveInterval>& intervals) {
  for (u32 index = 0; index < code.ops.size(); ++index) {
    const Op& op = code.ops[index];
    if (op.kind != OpKind::Atomic || op.atomic_operation == AtomicOperation::CompareAndSwap)
      continue;
    // The result follows the address.
    const Slot result = code.op_infos[index].operands[1].slot;
    code.ops[index].is_result_unused = !is_register(result) || !intervals[result.offset].is_read;
  }
}

/// Linear scan register allocation for one register file. Returns the file's size in bytes.
u32 allocate_register_file(std::vector<LiveInterval>& intervals, RegisterFile file,
                           u32 slot_bytes) {
  std::vector<LiveInterval*> sorted_intervals;
  for (LiveInterval& interval : intervals) {
    if (interval.first_op != kInvalidIndex && interval.file == file)
      sorted_intervals.push_back(&interval);
  }
  std::ranges::stable_sort(sorted_intervals, {}, &LiveInterval::first_op);

  using ActiveSlot = std::pair<u32, u32>;  // the last op of its interval, and its offset
  std::priority_queue<ActiveSlot, std::vector<ActiveSlot>, std::greater<>> active_slots;
  u32 file_bytes = 0;
  for (LiveInterval* interval : sorted_intervals) {
    if (!active_slots.empty() && active_slots.top().first < interval->first_op) {
      interval->slot_offset = active_slots.top().second;
      active_slots.pop();
    } else {
      interval->slot_offset = std::exchange(file_bytes, file_bytes + slot_bytes);
    }
    active_slots.emplace(interval->last_op, interval->slot_offset);
  }
  return file_bytes;
}

}  // namespace

void allocate_registers(const FunctionCode& code, const ptx::ControlFlowGraph& control_flow,
                        std::span<const ptx::SourceVariable> variables) {
  std::vector<LiveInterval> intervals = compute_live_intervals(code, control_flow);
  extend_variable_intervals(code, variables, intervals);
  mark_unused_results(code, intervals);
  code.function.frame_size.narrow =
      allocate_register_file(intervals, RegisterFile::Narrow, sizeof(Row<u32>));
  code.function.frame_size.wide =
      allocate_register_file(intervals, RegisterFile::Wide, sizeof(Row<u64>));
  code.function.frame_size.predicate =
      allocate_register_file(intervals, RegisterFile::Predicate, sizeof(LaneMask));

  const auto rewrite_slot = [&](Slot& slot, bool /*is_written*/ = false) {
    slot.offset = intervals[slot.offset].slot_offset;
  };
  for (u32 index = 0; index < code.ops.size(); ++index) {
    for_each_register(code.ops[index], code.op_infos[index], rewrite_slot);
  }
  for_each_formal_register(code.function, rewrite_slot);
}

}  // namespace lanewise::sim
