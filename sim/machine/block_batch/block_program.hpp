#pragma once

#include <span>
#include <vector>

#include "sim/machine/execution.hpp"

namespace lanewise::sim {

/// An Op with the results of the block-level uniformity analysis.
struct BlockOp : Op {
  bool is_guarded = false;
  /// Its result is the same in every warp, so it executes once, for all 32 lanes.
  bool is_block_uniform = false;
  /// Its result may differ between executions, so all live lanes of the block must be active.
  bool needs_all_lanes = false;
};

/// A kernel's ops, rewritten for a BlockExecutor. Block-uniform registers, such as loop counters,
/// are stored once for all warps, in a uniform register file that starts with a copy of the
/// constants.
class BlockProgram {
 public:
  explicit BlockProgram(std::span<Execution> warps);

  const BlockOp* get_ops() const { return ops_.data(); }
  /// Replaces the constant file of a warp's `registers` with the uniform file.
  void attach_uniform_file(Registers& registers) {
    registers.files[static_cast<std::size_t>(RegisterFile::Constant)] =
        uniform_file_.data()->bytes.data();
  }
  /// For a kernel that may read a register before it writes it.
  void zero_uniform_registers();
  /// Gives each warp a private copy of the registers that the op at `pc` writes. Called after the
  /// op was reached with only some of the live lanes.
  void mark_non_uniform(Pc pc);

 private:
  static constexpr u32 kNoRegister = ~0U;

  struct RegisterUniformity {
    Slot per_warp_slot;
    /// Its byte offset in the uniform file, while it is block-uniform.
    u32 uniform_offset = 0;
    u32 writer_count = 0;
    bool is_block_uniform = true;
    /// It may hold different values during one block.
    bool is_mutable = false;
  };

  void index_registers();
  /// Indices into `registers_`: the guard's, then each operand's.
  std::span<const u32> get_register_indices(u32 pc) const {
    return std::span(register_indices_)
        .subspan(op_starts_[pc], op_starts_[pc + 1] - op_starts_[pc]);
  }
  void propagate_uniformity();
  void assign_operand_slots();

  const Program& program_;
  /// The ops of called functions follow the kernel's, and are never block-uniform.
  u32 kernel_op_count_;
  std::vector<BlockOp> ops_;
  std::vector<RegisterUniformity> registers_;
  /// `register_indices_` and `slots_` are parallel arrays; `op_starts_` has each op's first index.
  std::vector<u32> register_indices_;
  std::vector<Slot> slots_;
  std::vector<u32> op_starts_;
  std::vector<CacheLine> uniform_file_;
  u32 non_uniform_mark_count_ = 0;
};

}  // namespace lanewise::sim
