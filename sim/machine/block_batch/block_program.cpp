#include "sim/machine/block_batch/block_program.hpp"

#include <algorithm>

#include "sim/machine/instructions/instructions.hpp"
#include "support/dense_index_map.hpp"

namespace lanewise::sim {
namespace {

/// Each `mark_non_uniform` restarts the block, so after this many calls all mutable registers are
/// made per-warp at once.
constexpr u32 kMaxNonUniformMarks = 8;

bool is_special_register_uniform(std::span<Execution> warps, SpecialRegisterId special_register) {
  const SpecialRegisterValue first = read_special_register(warps.front(), special_register);
  return std::ranges::all_of(warps, [&](Execution& warp) {
    const SpecialRegisterValue value = read_special_register(warp, special_register);
    return value.per_lane != nullptr ? *value.per_lane == *first.per_lane
                                     : value.uniform == first.uniform;
  });
}

/// Whether the op's results depend only on its operands and on state that is equal in all warps.
bool preserves_uniformity(std::span<Execution> warps, const Op& op, const OpInfo& info) {
  if (is_register(op.guard)) return false;
  if (op.kind == OpKind::Load) return op.space == ptx::Space::Param;
  if (op.kind != OpKind::Compute ||
      (op.compute_handler == nullptr && op.block_effect_handler == nullptr))
    return false;
  return std::ranges::all_of(info.staging.staged_operands,
                             [&](const OpInfo::OperandStaging::StagedOperand& staged) {
                               return staged.special_register &&
                                      is_special_register_uniform(warps, *staged.special_register);
                             });
}

/// Whether the op's handler depends on which register file an operand is in.
bool depends_on_register_file(const Op& op) {
  return (op.kind == OpKind::Load || op.kind == OpKind::Store) && !op.can_copy_rows;
}

}  // namespace

BlockProgram::BlockProgram(std::span<Execution> warps)
    : program_(warps.front().program),
      kernel_op_count_(program_.functions.size() > 1 ? program_.functions[1].entry.value
                                                     : static_cast<u32>(program_.ops.size())) {
  ops_.reserve(program_.ops.size());
  for (Pc pc; pc.value < program_.ops.size(); ++pc.value) {
    const Op& op = program_.get_op(pc);
    const bool may_be_uniform = warps.size() > 1 && pc.value < kernel_op_count_;
    ops_.emplace_back(op, is_register(op.guard),
                      may_be_uniform && preserves_uniformity(warps, op, program_.get_op_info(pc)));
  }
  index_registers();
  propagate_uniformity();

  std::size_t cache_line_count = program_.constant_pool.size();
  for (RegisterUniformity& reg : registers_) {
    if (!reg.is_block_uniform) continue;
    reg.uniform_offset = static_cast<u32>(cache_line_count * sizeof(CacheLine));
    cache_line_count +=
        reg.per_warp_slot.file == RegisterFile::Predicate
            ? 1
            : (reg.per_warp_slot.file == RegisterFile::Wide ? sizeof(Row<u64>) : sizeof(Row<u32>)) /
                  sizeof(CacheLine);
  }
  uniform_file_ = program_.constant_pool;
  uniform_file_.resize(cache_line_count);

  assign_operand_slots();
}

void BlockProgram::index_registers() {
  DenseIndexMap index_map;
  const auto get_register_index = [&](Slot slot, std::optional<u32> virtual_register) {
    if (!is_register(slot)) return kNoRegister;
    const u32 register_index = index_map.find_or_insert(*virtual_register);
    if (register_index == registers_.size()) registers_.push_back({{slot.offset, slot.file}});
    return register_index;
  };
  for (u32 pc = 0; pc < kernel_op_count_; ++pc) {
    const BlockOp& op = ops_[pc];
    const OpInfo& info = program_.op_infos[pc];
    op_starts_.push_back(static_cast<u32>(register_indices_.size()));
    register_indices_.push_back(get_register_index(op.guard, info.guard_virtual_register));
    slots_.push_back(op.guard);
    for (const OperandUse& use : info.operands) {
      const u32 register_index =
          register_indices_.emplace_back(get_register_index(use.slot, use.virtual_register));
      slots_.push_back(use.slot);
      if (register_index == kNoRegister) continue;
      registers_[register_index].writer_count += use.is_written ? 1 : 0;
      registers_[register_index].is_block_uniform &= !depends_on_register_file(op);
    }
    for (const OpInfo::OperandStaging::StagedOperand& staged : info.staging.staged_operands) {
      const u32 register_index = get_register_index(
          staged.register_slot, info.operands[staged.operand_index].virtual_register);
      if (register_index != kNoRegister) registers_[register_index].is_block_uniform = false;
    }
  }
  op_starts_.push_back(static_cast<u32>(register_indices_.size()));
  const bool reads_uninitialized = program_.functions.front().reads_uninitialized_register;
  for (RegisterUniformity& reg : registers_)
    reg.is_mutable = reg.writer_count > 1 || reads_uninitialized;
}

// Iterates to a fixed point: an op is block-uniform only if all its registers are, and a register
// only if all ops that write it are.
void BlockProgram::propagate_uniformity() {
  for (bool converged = false; !std::exchange(converged, true);) {
    for (u32 pc = 0; pc < kernel_op_count_; ++pc) {
      BlockOp& op = ops_[pc];
      const std::span<const u32> register_indices = get_register_indices(pc).subspan(1);
      for (const u32 register_index : register_indices) {
        if (register_index == kNoRegister) continue;
        op.is_block_uniform &= registers_[register_index].is_block_uniform;
        op.needs_all_lanes |= registers_[register_index].is_mutable;
      }
      for (std::size_t index = 0; index < register_indices.size(); ++index) {
        if (register_indices[index] == kNoRegister ||
            !program_.op_infos[pc].operands[index].is_written)
          continue;
        RegisterUniformity& result = registers_[register_indices[index]];
        if (!result.is_block_uniform ||
            (op.is_block_uniform && result.is_mutable == op.needs_all_lanes))
          continue;
        result.is_block_uniform = op.is_block_uniform;
        result.is_mutable = op.needs_all_lanes;
        converged = false;
      }
    }
  }
}

void BlockProgram::assign_operand_slots() {
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    if (register_indices_[index] == kNoRegister) continue;
    const RegisterUniformity& reg = registers_[register_indices_[index]];
    slots_[index].offset = reg.is_block_uniform ? reg.uniform_offset : reg.per_warp_slot.offset;
    slots_[index].file = reg.is_block_uniform ? RegisterFile::Constant : reg.per_warp_slot.file;
  }
  for (u32 pc = 0; pc < kernel_op_count_; ++pc) {
    ops_[pc].guard = slots_[op_starts_[pc]];
    ops_[pc].operands = &slots_[op_starts_[pc]] + 1;
  }
}

void BlockProgram::zero_uniform_registers() {
  std::fill(uniform_file_.begin() + std::ssize(program_.constant_pool), uniform_file_.end(),
            CacheLine{});
}

void BlockProgram::mark_non_uniform(Pc pc) {
  ops_[pc.value].is_block_uniform = false;
  if (++non_uniform_mark_count_ == kMaxNonUniformMarks) {
    for (BlockOp& op : ops_) op.is_block_uniform &= !op.needs_all_lanes;
  }
  propagate_uniformity();
  assign_operand_slots();
}

}  // namespace lanewise::sim
