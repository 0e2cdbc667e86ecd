#include "sim/machine/instructions/memory_ops.hpp"

#include "sim/machine/simd_dispatch.hpp"
#include "sim/machine/spin_detection.hpp"

namespace lanewise::sim {
namespace {

bool is_wide(const Op& op, Slot slot) {
  return slot.file == RegisterFile::Wide || op.element_bytes == 8;
}

u64 get_operand_value(const Registers& registers, const Op& op, u32 operand_index, u32 lane) {
  const Slot slot = op.operands[operand_index];
  return is_wide(op, slot) ? registers.get_row<u64>(slot)[lane]
                           : registers.get_row<u32>(slot)[lane];
}

void set_operand_value(const Registers& registers, const Op& op, u32 operand_index, u32 lane,
                       u64 value) {
  const Slot slot = op.operands[operand_index];
  if (is_wide(op, slot)) {
    registers.get_row<u64>(slot)[lane] = value;
  } else {
    registers.get_row<u32>(slot)[lane] = static_cast<u32>(value);
  }
}

LaneMask load_per_lane(Execution& execution, const Op& op, const ResolvedAddress& resolved,
                       const AccessPattern& pattern, LaneMask lanes) {
  const u32 element_bytes = op.element_bytes;
  const u32 sign_extension_bits = op.is_sign_extended ? 64 - 8 * element_bytes : 0;
  const LaneOffsets offsets = resolved.get_lane_offsets(pattern);
  for_each_lane<false>(execution, resolved, pattern, lanes, [&](u32 lane, const std::byte* source) {
    for (u32 element = 1; element <= op.vector_width; ++element, source += element_bytes) {
      const auto value = static_cast<u64>(
          static_cast<i64>(load_bytes(source, element_bytes) << sign_extension_bits) >>
          sign_extension_bits);
      set_operand_value(execution.registers, op, element, lane, value);
      if (op.ordering != Ordering::Weak)
        record_strong_read(execution.get_group(), offsets[lane], value);
    }
  });
  return {};
}

LaneMask store_per_lane(Execution& execution, const Op& op, const ResolvedAddress& resolved,
                        const AccessPattern& pattern, LaneMask lanes) {
  const u32 element_bytes = op.element_bytes;
  for_each_lane<true>(execution, resolved, pattern, lanes, [&](u32 lane, std::byte* destination) {
    for (u32 element = 1; element <= op.vector_width; ++element, destination += element_bytes) {
      store_bytes(destination, get_operand_value(execution.registers, op, element, lane),
                  element_bytes);
    }
  });
  if (resolved.space != ptx::Space::Local) execution.mark_memory_changed();
  return lanes;
}

template <class T>
void apply_atomic_as(Execution& execution, const Op& op, const ResolvedAddress& resolved,
                     const AccessPattern& pattern, const u64* b, const u64* c, u64* old_values) {
  for_each_lane<true, false>(
      execution, resolved, pattern, pattern.lanes,
      [=, update = op.atomic_update, space = resolved.space](u32 lane, std::byte* target) {
        old_values[lane] = read_as<T>(target);
        apply_atomic_update<T>(update, target, b[lane], c[lane], space);
      });
}

/// Returns the value that each lane read.
Row<u64> apply_atomic(Execution& execution, const Op& op, const ResolvedAddress& resolved,
                      const AccessPattern& pattern, const Row<u64>& b, const Row<u64>& c) {
  Row<u64> old_values;
  with_atomic_type(op, [&]<class T>(T) {
    apply_atomic_as<T>(execution, op, resolved, pattern, b.data(), c.data(), old_values.data());
  });
  return old_values;
}

LaneMask execute_atomic(Execution& execution, const Op& op, const ResolvedAddress& resolved,
                        const AccessPattern& pattern, LaneMask lanes) {
  const Row<u64> b = get_atomic_operands(execution.registers, op, 2);
  if (op.is_result_unused) {
    execute_unused_result_atomic(execution, op, resolved, pattern, b);
    return lanes;
  }
  const bool is_compare_and_swap = op.atomic_operation == AtomicOperation::CompareAndSwap;
  const Row<u64> c = is_compare_and_swap ? get_atomic_operands(execution.registers, op, 3) : b;
  const Row<u64> old_values = apply_atomic(execution, op, resolved, pattern, b, c);
  const u64 value_mask = ~u64{0} >> (64 - 8 * pattern.size_bytes);
  const LaneOffsets offsets = resolved.get_lane_offsets(pattern);
  LaneMask stored_lanes;
  bool has_changed = false;
  for (const u32 lane : lanes) {
    const u64 old_value = old_values[lane];
    set_operand_value(execution.registers, op, 1, lane, old_value);
    if (!is_compare_and_swap || old_value == b[lane]) stored_lanes |= LaneMask::from_lane(lane);
    has_changed = has_changed || (op.atomic_update(old_value, b[lane], c[lane], resolved.space) &
                                  value_mask) != old_value;
    record_strong_read(execution.get_group(), offsets[lane], old_value);
  }
  if (has_changed) execution.mark_memory_changed();
  return stored_lanes;
}

template <class T>
AccessFunction select_row_function(const Op& op, CpuLevel cpu_level) {
  return op.kind == OpKind::Load ? select_simd_function<load_rows<T>>(cpu_level, load_per_lane)
                                 : select_simd_function<store_rows<T>>(cpu_level, store_per_lane);
}

}  // namespace

void execute_unused_result_atomic(Execution& execution, const Op& op,
                                  const ResolvedAddress& resolved, const AccessPattern& pattern,
                                  const Row<u64>& operands) {
  execution.mark_memory_changed();
  if (SpeculativeAllocation* const speculative = find_deferring_allocation(op, resolved, pattern)) {
    speculative->memory->defer_reduction(*speculative, op, resolved.get_lane_offsets(pattern),
                                         operands);
    return;
  }
  const Row<u64> old_values = apply_atomic(execution, op, resolved, pattern, operands, operands);
  // Only register inspection can observe the unused result, and block-batched execution allows
  // none.
  if (execution.block_trace != nullptr) return;
  for (const u32 lane : pattern.lanes)
    set_operand_value(execution.registers, op, 1, lane, old_values[lane]);
}

AccessFunction select_access_function(const Op& op, CpuLevel cpu_level) {
  if (op.kind == OpKind::Atomic) return execute_atomic;
  if (!op.can_copy_rows) return op.kind == OpKind::Load ? load_per_lane : store_per_lane;
  switch (op.element_bytes) {
    case sizeof(u8): return select_row_function<u8>(op, cpu_level);
    case sizeof(u16): return select_row_function<u16>(op, cpu_level);
    case sizeof(u32): return select_row_function<u32>(op, cpu_level);
    default: return select_row_function<u64>(op, cpu_level);
  }
}

LaneMask execute_access(Execution& execution, const Op& op, const ResolvedAddress& resolved,
                        const AccessPattern& pattern, LaneMask lanes) {
  return select_access_function(op, execution.program.cpu_level)(execution, op, resolved, pattern,
                                                                 lanes);
}

void zero_results(Execution& execution, const Op& op, LaneMask lanes) {
  if (op.kind == OpKind::Store) return;
  for (const u32 lane : lanes) {
    for (u32 element = 1; element <= op.vector_width; ++element) {
      set_operand_value(execution.registers, op, element, lane, 0);
    }
  }
}

}  // namespace lanewise::sim
