#pragma once

#include "sim/machine/program.hpp"

namespace lanewise::sim {

/// `mma` or `wmma.mma`.
inline bool is_matrix_multiply(const Op& op) {
  return op.find_details<MmaDetails>() != nullptr ||
         op.find_details<WmmaMultiplyDetails>() != nullptr;
}

/// Executes a `wmma.mma` on `operands`, which need not be those of `op`.
void multiply_wmma_fragments(const Op& op, const OpInfo& info, const Registers& registers,
                             const Slot* operands, LaneMask active);

/// The first fragment register among the operands of a `wmma.load` or `wmma.store`, and of an
/// `ldmatrix` or `stmatrix`.
inline constexpr u32 kWmmaFragmentOperand = 2;
inline constexpr u32 kMatrixFragmentOperand = 1;

/// The row and column of the element of an 8x8 matrix that `ldmatrix` and `stmatrix` keep in one
/// 16-bit `half` of the register of `lane`.
constexpr std::pair<u32, u32> get_matrix_position(bool is_transposed, u32 lane, u32 half) {
  const u32 row = lane / 4;
  const u32 column = lane % 4 * 2 + half;
  return is_transposed ? std::pair(column, row) : std::pair(row, column);
}

}  // namespace lanewise::sim
