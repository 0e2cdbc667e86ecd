#pragma once

// No thread can observe when an atomic whose result is unused takes effect, so speculative
// execution defers it instead of treating it as a dependency: a BlockExecutor to the end of the
// block, and a SpeculativeMemory until the earlier blocks are committed. Both apply such reductions
// in serial order, and commit only if no other kind of access depends on them.

#include <cstring>

#include "sim/machine/memory/global_memory.hpp"
#include "sim/machine/op.hpp"

namespace lanewise::sim {

/// Whether an access by `op` to global memory is a reduction that may be deferred.
inline bool is_deferrable_atomic(const Op& op) { return op.is_result_unused; }

/// The commuting class of two sets of atomics together; 0 if their order matters.
constexpr u8 merge_commuting_classes(u8 a, u8 b) { return a == b ? a : 0; }

/// Applies one lane's atomic to the T at `target`, whether deferred or not.
template <class T>
void apply_atomic_update(AtomicUpdate update, std::byte* target, u64 b, u64 c, ptx::Space space) {
  T old_value;
  std::memcpy(&old_value, target, sizeof old_value);
  const auto new_value = static_cast<T>(update(old_value, b, c, space));
  std::memcpy(target, &new_value, sizeof new_value);
}

/// Calls `callback(T{})`, where T is the unsigned type with the size of the atomic `op`.
template <class Callback>
void with_atomic_type(const Op& op, Callback callback) {
  if (op.element_bytes == sizeof(u32)) return callback(u32{});
  return op.element_bytes == sizeof(u64) ? callback(u64{}) : callback(u16{});
}

/// One lane's reduction in global memory, or several commuting ones to the same address.
struct DeferredReduction {
  const Op* op;
  u64 operand;
  u32 allocation_index;
  u32 offset;

  /// Absorbs a later reduction of the same commuting class, by applying it to the operand.
  void combine(u64 later_operand) {
    operand = op->atomic_update(operand, later_operand, 0, ptx::Space::Global);
  }

  void apply(GlobalMemory& memory) const {
    std::byte* const target = memory.get_allocation(allocation_index).get_write_pointer(offset);
    with_atomic_type(*op, [&]<class T>(T) {
      apply_atomic_update<T>(op->atomic_update, target, operand, 0, ptx::Space::Global);
    });
  }
};

}  // namespace lanewise::sim
