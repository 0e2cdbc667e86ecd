#include <map>
#include <set>
#include <utility>

#include "sim/machine/decode/analysis_passes.hpp"

namespace lanewise::sim {
namespace {

/// A lattice value that says what a register points into: the index of a variable, or one of
/// the constants below.
using PointerBase = i32;
constexpr PointerBase kUnvisited = -1;
constexpr PointerBase kNoVariable = -2;
constexpr PointerBase kAmbiguous = -3;

PointerBase merge_bases(PointerBase a, PointerBase b) {
  if (a == kUnvisited || b == kUnvisited) return a == kUnvisited ? b : a;
  return a == b ? a : kAmbiguous;
}

PointerBase add_bases(PointerBase a, PointerBase b) {
  if (a == kUnvisited || b == kUnvisited) return kUnvisited;
  if (a == kNoVariable || b == kNoVariable) return a == kNoVariable ? b : a;
  return kAmbiguous;
}

// A flow-insensitive data-flow analysis that finds the variable that each register points into.
class PointerBaseAnalysis {
 public:
  /// For shared variables, whose addresses are operands.
  explicit PointerBaseAnalysis(const FunctionCode& code) : PointerBaseAnalysis(code, nullptr) {}
  /// For variables whose addresses are the results of `seed_ops`, which is keyed by op index.
  PointerBaseAnalysis(const FunctionCode& code, const std::map<u32, PointerBase>* seed_ops)
      : is_for_shared_(seed_ops == nullptr), bases_(code.virtual_register_count, kUnvisited) {
    for (bool changed = true; changed;) {
      changed = false;
      for (u32 index = 0; index < code.ops.size(); ++index) {
        const OpInfo& info = code.op_infos[index];
        changed |= !is_for_shared_ && seed_ops->contains(index)
                       ? update_base(info.operands[0].slot, seed_ops->at(index))
                       : visit_op(code.ops[index], info);
      }
    }
  }

  PointerBase get_base(const OperandUse& use) const {
    if (use.shared_variable_index && is_for_shared_)
      return static_cast<PointerBase>(*use.shared_variable_index);
    return is_register(use.slot) ? bases_[use.slot.offset] : kNoVariable;
  }

 private:
  /// Returns whether the base of any register changed.
  bool visit_op(const Op& op, const OpInfo& info) {
    bool changed = false;
    for (const OperandUse& use : info.operands) {
      if (use.is_written) changed |= update_base(use.slot, compute_result_base(op, info));
    }
    for (const auto& staged : info.staging.staged_operands) {
      if (info.operands[staged.operand_index].is_written)
        changed |= update_base(staged.register_slot, kNoVariable);
    }
    return changed;
  }

  bool update_base(Slot slot, PointerBase base) {
    if (!is_register(slot)) return false;
    const PointerBase merged = merge_bases(bases_[slot.offset], base);
    return std::exchange(bases_[slot.offset], merged) != merged;
  }

  PointerBase compute_result_base(const Op& op, const OpInfo& info) const {
    if (op.kind != OpKind::Compute) return kNoVariable;
    using enum DataFlow;
    const DataFlow flow = info.data_flow;
    const auto get_input_base = [&](u32 index) { return get_base(info.operands[index]); };
    const std::size_t operand_count = info.operands.size();
    if (operand_count == 2 && (flow == Move || flow == AddressConversion ||
                               flow == IntegerConversion || flow == FloatConversion))
      return get_input_base(1);
    if (operand_count == 3 && flow == Add) return add_bases(get_input_base(1), get_input_base(2));
    if (operand_count == 4 && flow == Select)
      return merge_bases(get_input_base(1), get_input_base(2));

    // The result points into the same variable only if the other inputs are not pointers.
    const u32 pointer_operand = flow == Subtract ? 1 : flow == MultiplyAdd ? 3 : 0;
    PointerBase other_inputs_base = kNoVariable;
    for (u32 index = 0; index < operand_count; ++index) {
      const OperandUse& use = info.operands[index];
      if (index != pointer_operand && !use.is_written && use.type != ptx::Type::Pred) {
        other_inputs_base = add_bases(other_inputs_base, get_input_base(index));
      }
    }
    if (other_inputs_base >= 0) return kAmbiguous;
    return pointer_operand == 0 ? other_inputs_base
                                : add_bases(get_input_base(pointer_operand), other_inputs_base);
  }

  bool is_for_shared_;
  std::vector<PointerBase> bases_;
};

/// The operand through which `op` can access shared data, if it has exactly one.
std::optional<u32> find_shared_address_operand(const Op& op) {
  if (const auto* copy = op.find_details<AsyncCopyDetails>()) {
    const bool is_from_shared = copy->source_space == ptx::Space::Shared;
    if (copy->operation != AsyncCopyDetails::Operation::Copy ||
        is_from_shared == (op.space == ptx::Space::Shared))
      return std::nullopt;
    return is_from_shared ? 1 : 0;
  }
  if (is_load_store_or_atomic(op.kind) || op.find_details<MatrixAccessDetails>() != nullptr ||
      op.find_details<WmmaAccessDetails>() != nullptr)
    return 0;
  return std::nullopt;
}

}  // namespace

void analyze_shared_addresses(const FunctionCode& code) {
  const PointerBaseAnalysis analysis(code);
  for (u32 index = 0; index < code.ops.size(); ++index) {
    const Op& op = code.ops[index];
    OpInfo& info = code.op_infos[index];
    const auto find_variable = [&](std::size_t operand_index) -> std::optional<u32> {
      const PointerBase base = analysis.get_base(info.operands[operand_index]);
      return base >= 0 ? std::optional(static_cast<u32>(base)) : std::nullopt;
    };
    if (const auto operand_index = find_shared_address_operand(op))
      info.shared_variable_index = find_variable(*operand_index);
    if (const auto* copy = op.find_details<AsyncCopyDetails>();
        copy != nullptr && copy->completion == AsyncCompletion::Mbarrier)
      info.mbarrier_variable_index = find_variable(info.operands.size() - 1);
  }
}

// NVVM puts all local variables of a function into one array, whose address it keeps in %SP and
// %SPL. It takes the address of each with `add.u64`, so each ends no later than the next one
// starts.
void analyze_local_addresses(const FunctionCode& code) {
  std::optional<FrameRange> depot;
  std::map<u32, PointerBase> seed_ops;
  std::set<PointerBase> variable_offsets;
  for (u32 index = 0; index < code.ops.size(); ++index) {
    const OpInfo& info = code.op_infos[index];
    if (code.ops[index].kind != OpKind::Compute || info.operands.size() < 2) continue;
    if (info.operands[0].register_name == "%SPL") depot = info.operands[1].local_variable;
    const std::string_view base_name = info.operands[1].register_name;
    if (!depot || info.data_flow != DataFlow::Add || info.operands[0].type != ptx::Type::U64 ||
        (base_name != "%SP" && base_name != "%SPL"))
      continue;
    const ptx::Operand& offset = code.function.ptx_function->get_operands(*info.instruction).back();
    if (offset.kind != ptx::Operand::Kind::Integer || offset.value < 0 ||
        offset.value >= depot->size)
      continue;
    variable_offsets.insert(seed_ops[index] = static_cast<PointerBase>(offset.value));
  }
  if (!depot || variable_offsets.size() < 2) return;

  variable_offsets.insert(static_cast<PointerBase>(depot->size));
  const PointerBaseAnalysis analysis(code, &seed_ops);
  for (u32 index = 0; index < code.ops.size(); ++index) {
    if (!is_load_store_or_atomic(code.ops[index].kind)) continue;
    OpInfo& info = code.op_infos[index];
    const PointerBase start = analysis.get_base(info.operands[0]);
    const auto end = variable_offsets.upper_bound(start);
    if (start >= 0 && end != variable_offsets.end())
      info.local_array = {depot->offset + start, static_cast<u32>(*end - start)};
  }
}

}  // namespace lanewise::sim
