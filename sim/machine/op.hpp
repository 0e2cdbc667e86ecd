#pragma once

#include <optional>

#include "sim/isa/instruction_form.hpp"
#include "sim/isa/modifiers.hpp"
#include "sim/machine/op_details.hpp"

namespace lanewise::sim {

// clang-format off
enum class OpKind : u8 {
  Compute, Load, Store, Atomic, Fence,
  Branch, Call, Return, Exit,
  Barrier, ClusterBarrier, WarpWide, SyncWarp, Shuffle, Vote, Match, Redux, ActiveMask,
  AsyncCopy, Mbarrier,
  Other, Unsupported,
};
// clang-format on

constexpr bool is_load_store_or_atomic(OpKind kind) {
  return kind == OpKind::Load || kind == OpKind::Store || kind == OpKind::Atomic;
}

/// Whether the lanes of a member mask exchange values.
constexpr bool is_value_collective(OpKind kind) {
  return kind == OpKind::Shuffle || kind == OpKind::Vote || kind == OpKind::Match ||
         kind == OpKind::Redux;
}

/// Whether lanes may have to wait for other lanes at this kind of instruction.
constexpr bool can_block(OpKind kind) {
  return kind == OpKind::Barrier || kind == OpKind::ClusterBarrier || kind == OpKind::WarpWide ||
         kind == OpKind::SyncWarp || is_value_collective(kind);
}

/// Indices into Op::operands of a collective. `__syncwarp` has only the first, and only a shuffle
/// has the last two.
struct CollectiveOperand {
  static constexpr u32 kMemberMask = 0;
  static constexpr u32 kResult = 1;
  static constexpr u32 kPredicate = 2;
  static constexpr u32 kInput = 3;
  static constexpr u32 kSelector = 4;
  static constexpr u32 kControl = 5;
};

/// The memory model's semantics of an access or fence. Everything but Weak is a strong operation.
enum class Ordering : u8 { Weak, Volatile, Relaxed, Acquire, Release, AcquireRelease };

constexpr bool is_acquire_or_release(Ordering ordering) {
  return ordering == Ordering::Acquire || ordering == Ordering::Release ||
         ordering == Ordering::AcquireRelease;
}

/// Ordered by inclusion: a scope contains the threads of each smaller one.
enum class Scope : u8 { Block, Cluster, Device, System };

// clang-format off
enum class AtomicOperation : u8 {
  None, Add, Increment, Decrement, Min, Max, And, Or, Xor, Exchange, CompareAndSwap,
};
// clang-format on

/// How the cost of an access on a GPU, in wavefronts or sectors, is counted.
enum class CostModel : u8 {
  PerLane,
  MatrixRows,  // each lane names a row of an `ldmatrix` or `stmatrix`
  Uncounted,   // the cost is unknown
};

/// A `cp.async` writes its destination at some time between these two events.
enum class CopyStage : u8 { None, Issued, Completed };

/// How a BlockExecutor executes an instruction. The instruction's decoder chooses it.
enum class BatchMode : u8 {
  Abort,        // it cannot; the block is rolled back and runs one warp at a time
  Skip,         // it has no effect in a block whose threads have no conflicting accesses
  AllWarps,     // with the op's compute handlers or Op::block_effect_handler
  PerWarp,      // with Op::effect_handler, which must not split a lane group
  PerFullWarp,  // the same, but only if every launched lane of each warp is active
  // These change the BlockInterpreter's own state.
  Barrier,
  Branch,
  Call,
  Return,
  Exit,
};

class Execution;
struct Op;

/// What the interpreter loop does after an instruction's handler returns.
enum class HandlerResult : u8 {
  Next,    // continue with the next instruction
  Jumped,  // the handler has set the pc; the same lanes continue from there
  Yield,   // the handler has updated the groups; the scheduler must choose again
};
using EffectHandler = HandlerResult (*)(Execution& execution, const Op& op, LaneMask active);

/// Executes an instruction for all warps of a BlockExecutor; `executions` is indexed by warp.
/// Returns false to abort block-batched execution.
using BlockEffectHandler = bool (*)(Execution* executions, const Op& op, const BlockMask& active);

/// A decoded instruction. The fields that the interpreter loops read come first.
struct Op {
  /// Exactly one of these two handlers is set.
  ComputeHandler compute_handler = nullptr;
  EffectHandler effect_handler = nullptr;
  /// At most one of these is set, and neither with BatchMode::Abort.
  BlockComputeHandler block_compute_handler = nullptr;
  BlockEffectHandler block_effect_handler = nullptr;
  const Slot* operands = nullptr;
  Slot guard;
  /// For a compute handler.
  Modifiers modifiers;
  OpKind kind = OpKind::Other;
  BatchMode batch_mode = BatchMode::Abort;
  /// Diverged lanes may reconverge here.
  bool is_reconvergence_point = false;
  /// Equal for ops with the same handler; see replicated_dispatch.hpp.
  u8 dispatch_site = 0;

  // Memory accesses. Other instructions use those fields that they have a modifier for.

  ptx::Space space = ptx::Space::Generic;
  ptx::Type type = ptx::Type::B32;
  Ordering ordering = Ordering::Weak;
  Scope scope = Scope::System;
  u8 element_bytes = 0;
  /// The number of elements of a vector access.
  u8 vector_width = 1;
  /// The address operand has 64 bits rather than 32.
  bool has_wide_address = false;
  /// The address is relative to the start of the call frame's local memory.
  bool is_frame_relative = false;
  /// Added to the address operand.
  i64 address_offset = 0;
  /// A load or store that can use the row-at-a-time fast path: each register is no wider than its
  /// element needs.
  bool can_copy_rows = false;
  bool is_sign_extended = false;
  CostModel cost_model = CostModel::PerLane;
  CopyStage copy_stage = CopyStage::None;

  // Atomics.

  AtomicOperation atomic_operation = AtomicOperation::None;
  /// `red`, which has no result.
  bool is_reduction = false;
  /// An atomic, other than `cas`, whose result no instruction reads.
  bool is_result_unused = false;
  /// Atomics with the same nonzero class commute: they leave the same value in any order.
  u8 commuting_class = 0;
  AtomicUpdate atomic_update = nullptr;

  /// A branch's target, and its reconvergence point if it has one.
  Pc target;
  std::optional<Pc> reconvergence_pc;

  OpDetails details;

  /// Bytes per lane.
  u32 get_access_size() const { return u32{element_bytes} * vector_width; }
  /// Returns null if the op is of another class.
  template <class Details>
  const Details* find_details() const {
    return std::get_if<Details>(&details);
  }
  template <class Details>
  const Details& get_details() const {
    return std::get<Details>(details);
  }
};
static_assert(sizeof(Op) <= 112, "the interpreters stream through ops; put cold data in OpInfo");

constexpr bool is_register(Slot slot) {
  return slot.file != RegisterFile::Constant && slot.file != RegisterFile::Scratch;
}

inline bool is_weak_word_access(const Op& op) {
  return op.can_copy_rows && op.element_bytes == sizeof(u32) && op.vector_width == 1 &&
         op.ordering == Ordering::Weak;
}

inline bool is_shared_word_access(const Op& op) {
  return is_weak_word_access(op) && op.space == ptx::Space::Shared && !op.has_wide_address;
}

/// A weak load or store of one word per lane, as a constant. Passed to an inlined function in place
/// of the decoded op, it specializes that function.
constexpr Op make_word_access(OpKind kind, const Slot* operands) {
  return {.operands = operands, .kind = kind, .element_bytes = sizeof(u32), .can_copy_rows = true};
}

inline void execute_no_op(const Registers&, const Slot*, u32, LaneMask) {}

/// Turns a decoded instruction that has no result into one that does nothing.
inline void replace_with_no_op(Op& op) {
  op = {.compute_handler = execute_no_op,
        .operands = op.operands,
        .guard = op.guard,
        .batch_mode = BatchMode::AllWarps,
        .is_reconvergence_point = op.is_reconvergence_point};
}

}  // namespace lanewise::sim
