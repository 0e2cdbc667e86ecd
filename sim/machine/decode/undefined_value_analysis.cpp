// A variable with no initializer, as in `float sum; sum += x;`, compiles to registers whose every
// definition depends on an earlier value of themselves, or that have no definition at all.

#include <algorithm>

#include "sim/machine/decode/analysis_passes.hpp"
#include "sim/machine/matrix_fragments.hpp"

namespace lanewise::sim {
namespace {

/// Whether one undefined input makes the whole result undefined. Compilers move, pack and select
/// undefined values in correct code.
bool is_arithmetic(const Op& op, const OpInfo& info) {
  using enum DataFlow;
  return is_matrix_multiply(op) ||
         (op.kind == OpKind::Compute &&
          (info.data_flow == Arithmetic || info.data_flow == FloatConversion ||
           info.data_flow == Add || info.data_flow == Subtract || info.data_flow == MultiplyAdd));
}

/// The least fixed point of the registers that can ever hold a defined value.
class DefinedRegisters {
 public:
  explicit DefinedRegisters(const FunctionCode& code) : is_defined_(code.virtual_register_count) {
    for (const OpInfo::CallValue& parameter : code.function.parameters) {
      if (parameter.slot) insert(*parameter.slot);
    }
    do {
      has_changed_ = false;
      for (u32 index = 0; index < code.ops.size(); ++index)
        visit_op(code.ops[index], code.op_infos[index]);
    } while (has_changed_);
  }

  bool contains(Slot slot) const { return !is_register(slot) || is_defined_[slot.offset]; }

 private:
  void insert(Slot slot) {
    if (contains(slot)) return;
    is_defined_[slot.offset] = true;
    has_changed_ = true;
  }

  bool has_defined_result(const Op& op, const OpInfo& info) const {
    u32 input_count = 0;
    u32 defined_count = 0;
    for (std::size_t index = 0; index < info.operands.size(); ++index) {
      if (info.operands[index].is_written) continue;
      ++input_count;
      defined_count += contains(info.get_unstaged_slot(index)) ? 1 : 0;
    }
    if (defined_count == input_count) return true;
    return !is_arithmetic(op, info) && (op.kind != OpKind::Compute || defined_count != 0);
  }

  void visit_op(const Op& op, const OpInfo& info) {
    for (const OpInfo::CallValue& result : info.results) {
      if (result.slot) insert(*result.slot);
    }
    if (!has_defined_result(op, info)) return;
    for (std::size_t index = 0; index < info.operands.size(); ++index) {
      if (info.operands[index].is_written) insert(info.get_unstaged_slot(index));
    }
  }

  std::vector<bool> is_defined_;
  bool has_changed_ = false;
};

}  // namespace

bool mark_undefined_operands(const FunctionCode& code) {
  const DefinedRegisters defined_registers(code);
  bool has_undefined_operand = false;
  for (u32 op_index = 0; op_index < code.ops.size(); ++op_index) {
    OpInfo& info = code.op_infos[op_index];
    if (!is_arithmetic(code.ops[op_index], info)) continue;
    for (std::size_t index = 0; index < info.operands.size(); ++index) {
      OperandUse& use = info.operands[index];
      use.is_undefined =
          !use.is_written && !defined_registers.contains(info.get_unstaged_slot(index));
      has_undefined_operand |= use.is_undefined;
    }
  }
  return has_undefined_operand;
}

}  // namespace lanewise::sim
