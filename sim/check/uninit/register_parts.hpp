#pragma once

#include "sim/machine/events.hpp"
#include "sim/machine/matrix_fragments.hpp"

namespace lanewise::sim {

/// Bytes of one lane's memory access, and the part of a register that they are loaded into or
/// stored from.
struct RegisterPart {
  /// Relative to the start of the lane's access.
  u32 memory_offset = 0;
  u32 size_bytes = 0;
  Slot slot;
  /// With `ldmatrix` and `stmatrix`, this is not the lane that supplies the address.
  u32 lane = 0;
  u32 bit_offset = 0;
};

/// Whether `op` moves data between memory and registers.
inline bool has_register_parts(const Op& op) {
  return is_load_store_or_atomic(op.kind) || op.find_details<MatrixAccessDetails>() != nullptr ||
         op.find_details<WmmaAccessDetails>() != nullptr;
}

/// Calls `callback(part)` for each part of the access by `lane`. `is_store` selects an atomic's
/// operand instead of its result. `fragment_offset` is as in ValueTracer::on_fragment_access.
template <class Callback>
void for_each_register_part(const Op& op, const AccessEvent& event, u32 lane, bool is_store,
                            u32 fragment_offset, Callback callback) {
  if (const auto* matrix = op.find_details<MatrixAccessDetails>()) {
    // Lane i supplies the address of row i % 8 of matrix i / 8.
    for (u32 half_index = 0; half_index < 2 * kWarpSize; ++half_index) {
      const auto [row, column] =
          get_matrix_position(matrix->is_transposed, half_index / 2, half_index % 2);
      if (row != lane % 8) continue;
      callback(RegisterPart{2 * column, 2, op.operands[kMatrixFragmentOperand + lane / 8],
                            half_index / 2, 16 * (half_index % 2)});
    }
  } else if (op.find_details<WmmaAccessDetails>() != nullptr) {
    const u32 register_bytes = op.type == ptx::Type::F64 ? 8 : 4;
    callback(RegisterPart{0, event.size_bytes,
                          op.operands[kWmmaFragmentOperand + fragment_offset / register_bytes],
                          lane, 8 * (fragment_offset % register_bytes)});
  } else {
    // The address is followed by the vector elements, or by an atomic's result and operand.
    const u32 first_operand = is_store && op.kind == OpKind::Atomic ? 2 : 1;
    const u32 element_size = event.size_bytes / op.vector_width;
    for (u32 element = 0; element < op.vector_width; ++element)
      callback(RegisterPart{element * element_size, element_size,
                            op.operands[first_operand + element], lane});
  }
}

}  // namespace lanewise::sim
