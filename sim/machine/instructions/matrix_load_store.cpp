#include <cstring>

#include <fmt/format.h>

#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/instructions/sub_access.hpp"
#include "sim/machine/matrix_fragments.hpp"

namespace lanewise::sim {
namespace {

/// Up to four 8x8 matrices of 16-bit values. Lane i supplies the address of row i.
using MatrixRows = Row<std::array<u16, 8>>;
constexpr u32 kRowBytes = 16;

/// Calls `callback(pair, low, high)` with each register of each active lane, and its two elements.
template <class Callback>
void for_each_element_pair(Execution& execution, const Op& op, MatrixRows& rows, LaneMask active,
                           Callback callback) {
  const bool is_transposed = op.get_details<MatrixAccessDetails>().is_transposed;
  for (u32 matrix = 0; matrix < op.vector_width; ++matrix) {
    Row<u32>& fragment =
        execution.registers.get_row<u32>(op.operands[kMatrixFragmentOperand + matrix]);
    for (const u32 lane : active) {
      const auto get_element = [&](u32 half) -> u16& {
        const auto [row, column] = get_matrix_position(is_transposed, lane, half);
        return rows[matrix * 8 + row][column];
      };
      callback(fragment[lane], get_element(0), get_element(1));
    }
  }
}

bool access_rows(Execution& execution, const Op& op, OpKind kind, LaneMask active,
                 const LaneVisitor& visitor) {
  return execute_sub_access(execution,
                            {.kind = kind,
                             .space = op.space,
                             .size_bytes = kRowBytes,
                             .cost_model = CostModel::MatrixRows},
                            get_lane_addresses(execution, op, 0),
                            active & LaneMask::from_lane_count(8 * op.vector_width), visitor);
}

HandlerResult execute_ldmatrix(Execution& execution, const Op& op, LaneMask active) {
  MatrixRows rows{};
  if (!access_rows(execution, op, OpKind::Load, active, [&](u32 lane, std::byte* source) {
        std::memcpy(rows[lane].data(), source, kRowBytes);
      })) {
    return HandlerResult::Yield;
  }
  for_each_element_pair(execution, op, rows, active,
                        [](u32& pair, u16 low, u16 high) { pair = low | u32{high} << 16U; });
  return HandlerResult::Next;
}

HandlerResult execute_stmatrix(Execution& execution, const Op& op, LaneMask active) {
  MatrixRows rows{};
  for_each_element_pair(execution, op, rows, active, [](u32 pair, u16& low, u16& high) {
    low = static_cast<u16>(pair);
    high = static_cast<u16>(pair >> 16U);
  });
  return to_handler_result(
      access_rows(execution, op, OpKind::Store, active, [&](u32 lane, std::byte* destination) {
        std::memcpy(destination, rows[lane].data(), kRowBytes);
      }));
}

/// Appends the address, and returns the fragment's registers.
std::vector<ptx::Operand> decode_matrix_access(OpBuilder& builder, u32 address_index) {
  builder.expect_operand_count(2, 2);
  builder.consume_required({"sync", "aligned", "m8n8", "b16"});
  builder.op.vector_width = builder.consume_required_choice<u8>({{"x1", 1}, {"x2", 2}, {"x4", 4}});
  std::vector<ptx::Operand> fragment =
      builder.flatten_operand(builder.get_operand(1 - address_index));
  if (fragment.size() != builder.op.vector_width) {
    throw UnsupportedInstruction(fmt::format("the fragment's register count must be {}, got {}",
                                             builder.op.vector_width, fragment.size()));
  }
  builder.op.details =
      MatrixAccessDetails{.is_transposed = builder.mnemonic.consume_modifier("trans")};
  builder.op.space = builder.consume_space().value_or(ptx::Space::Generic);
  builder.add_address_value(builder.get_operand(address_index), builder.op.space);
  return fragment;
}

}  // namespace

void decode_load_matrix(OpBuilder& builder) {
  for (const ptx::Operand& part : decode_matrix_access(builder, 1))
    builder.add_destination(part, ptx::Type::B32);
  set_warp_wide_handler(builder, execute_ldmatrix);
}

void decode_store_matrix(OpBuilder& builder) {
  for (const ptx::Operand& part : decode_matrix_access(builder, 0))
    builder.add_source(part, ptx::Type::B32);
  set_warp_wide_handler(builder, execute_stmatrix);
}

}  // namespace lanewise::sim
