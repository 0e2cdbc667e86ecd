// PTX leaves the layout of `wmma` fragments unspecified. Here each is a sequence of `mma`
// fragments, so that the arithmetic is that of `mma`.

#include <cstring>

#include <fmt/format.h>

#include "sim/machine/instructions/address_resolution.hpp"
#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/instructions/sub_access.hpp"
#include "sim/machine/matrix_fragments.hpp"

namespace lanewise::sim {
namespace {

using ptx::Type;

// Op::operands of a load or store.
constexpr u32 kStrideOperand = 1;

u32 get_element_bits(Type type) {
  if (type == Type::B1) return 1;
  return type == Type::U4 || type == Type::S4 ? 4 : 8 * ptx::get_type_size(type);
}

u32 get_register_bits(u32 element_bits) { return std::max(element_bits, 32U); }
Type get_register_type(Type type) { return type == Type::F64 ? Type::B64 : Type::B32; }

/// The number of values of one tile that each lane holds.
u32 get_values_per_tile(const MatrixTiling& tiling, FragmentRole role) {
  const u32 row_count = role == FragmentRole::Right ? 8 : tiling.tile_rows;
  return row_count * (role == FragmentRole::Accumulator ? 8 : tiling.tile_depth) / kWarpSize;
}

u32 get_tile_count(const MatrixTiling& tiling, FragmentRole role) {
  return (role == FragmentRole::Right ? 1 : tiling.row_tile_count) *
         (role == FragmentRole::Left ? 1 : tiling.column_tile_count);
}

/// The row and column of a lane's value. Surplus values at the end of a fragment repeat the first
/// ones.
std::pair<u32, u32> get_element_position(const MatrixTiling& tiling, FragmentRole role,
                                         u32 element_bits, u32 lane, u32 value_index) {
  const u32 tile = value_index / get_values_per_tile(tiling, role) % get_tile_count(tiling, role);
  const u32 index = value_index % get_values_per_tile(tiling, role);
  const u32 values_per_register = get_register_bits(element_bits) / element_bits;
  const u32 row_group_count = role == FragmentRole::Left ? tiling.tile_rows / 8 : 1;
  const u32 k_index =
      (index / values_per_register / row_group_count * 4 + lane % 4) * values_per_register +
      index % values_per_register;
  switch (role) {
    case FragmentRole::Left:
      return {
          tile * tiling.tile_rows + index / values_per_register % row_group_count * 8 + lane / 4,
          k_index};
    case FragmentRole::Right: return {k_index, tile * 8 + lane / 4};
    default:
      return {tile / tiling.column_tile_count * tiling.tile_rows + index / 2 * 8 + lane / 4,
              tile % tiling.column_tile_count * 8 + lane % 4 * 2 + index % 2};
  }
}

/// The number of elements in a row, or in a column if `is_column_major`.
u32 get_dense_stride(const MatrixTiling& tiling, FragmentRole role, bool is_column_major) {
  if (is_column_major)
    return role == FragmentRole::Right ? tiling.tile_depth
                                       : tiling.row_tile_count * tiling.tile_rows;
  return role == FragmentRole::Left ? tiling.tile_depth : tiling.column_tile_count * 8;
}

constexpr u32 kMatrixRowBytes = 16;

/// The size of the accesses that sm_90 makes for a fragment, to which the matrix must be aligned.
u32 get_hardware_access_bytes(const Op& op) {
  const auto [role, is_column_major] = op.get_details<WmmaAccessDetails>();
  const u32 element_bits = get_element_bits(op.type);
  const bool is_contiguous_pair = is_column_major == (role == FragmentRole::Right);
  if (role == FragmentRole::Accumulator && element_bits == 32) return is_contiguous_pair ? 8 : 4;
  const bool uses_words = element_bits == 16 || (element_bits == 8 && is_contiguous_pair);
  if (!uses_words) return std::max(element_bits / 8, 1U);
  const bool uses_ldmatrix =
      op.space == ptx::Space::Shared && role != FragmentRole::Accumulator && op.type != Type::Bf16;
  return uses_ldmatrix ? kMatrixRowBytes : 4;
}

/// CUDA requires a stride of a multiple of 16 bytes. With any other, sm_90 faults only where it
/// uses `ldmatrix`, and may otherwise access the wrong elements. Returns false if the launch has
/// ended.
[[gnu::noinline]] bool check_matrix_alignment(Execution& execution, const Op& op, LaneMask active,
                                              u64 address, u32 stride) {
  const auto [role, is_column_major] = op.get_details<WmmaAccessDetails>();
  const u32 access_bytes = get_hardware_access_bytes(op);
  const u64 stride_bits = u64{stride} * get_element_bits(op.type);
  const bool is_dense =
      stride == get_dense_stride(execution.get_op_info().tiling, role, is_column_major);
  if (stride_bits % (8 * kMatrixRowBytes) != 0 && !is_dense) {
    return execution.raise_fault(active, {.kind = Fault::Kind::MisalignedStride,
                                          .is_fatal = access_bytes == kMatrixRowBytes,
                                          .address = stride_bits / 8,
                                          .size_bytes = kMatrixRowBytes}) == HandlerResult::Next;
  }
  if (address % access_bytes == 0) return true;
  const ResolvedAddress resolved = resolve_address(execution, op.space, address);
  execution.raise_fault(
      active,
      {.kind = Fault::Kind::Misaligned,
       .space = resolved.space,
       .access_kind = execution.get_op_info().operands.back().is_written ? AccessKind::Read
                                                                         : AccessKind::Write,
       .address =
           get_window_base(resolved.space) != 0 ? static_cast<u64>(resolved.offset) : address,
       .size_bytes = access_bytes});
  return false;
}

template <OpKind Kind>
HandlerResult load_or_store_fragment(Execution& execution, const Op& op, LaneMask active) {
  const OpInfo& info = execution.get_op_info();
  const Registers& registers = execution.registers;
  const u32 element_bits = get_element_bits(op.type);
  const u32 element_bytes = std::max(element_bits / 8, 1U);
  const u32 register_bytes = get_register_bits(element_bits) / 8;
  const auto fragment_bytes =
      static_cast<u32>(info.operands.size() - kWmmaFragmentOperand) * register_bytes;
  const Row<u64> base_addresses = get_lane_addresses(execution, op, 0);
  const Row<u32> strides = registers.get_row<u32>(op.operands[kStrideOperand]);
  const u32 first_lane = active.get_first_lane();
  if (!check_matrix_alignment(execution, op, active, base_addresses[first_lane],
                              strides[first_lane]))
    return HandlerResult::Yield;

  const auto [role, is_column_major] = op.get_details<WmmaAccessDetails>();
  const auto get_major_minor = [&](u32 lane, u32 byte_offset) {
    const auto [row, column] =
        get_element_position(info.tiling, role, element_bits, lane, byte_offset * 8 / element_bits);
    return is_column_major ? std::pair(column, row) : std::pair(row, column);
  };
  const auto get_register_slot = [&](u32 byte_offset) {
    return op.operands[kWmmaFragmentOperand + byte_offset / register_bytes];
  };
  // A position is the sum of three terms: one for the lane's quad (lane / 4), one for its index in
  // the quad (lane % 4), and one for the value.
  const auto [quad_major, quad_minor] = get_major_minor(4, 0);
  const auto [lane_major, lane_minor] = get_major_minor(1, 0);
  Row<u64> first_elements;
  u64 alignment_bits = 0;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u32 major = lane / 4 * quad_major + lane % 4 * lane_major;
    first_elements[lane] =
        u64{major} * strides[lane] + lane / 4 * quad_minor + lane % 4 * lane_minor;
    alignment_bits |= base_addresses[lane] | u64{strides[lane]} * element_bits / 8;
  }
  const bool can_access_registers = (alignment_bits & (register_bytes - 1)) == 0 &&
                                    get_major_minor(0, register_bytes - element_bytes).first == 0;
  const u32 access_bytes = can_access_registers ? register_bytes : element_bytes;

  const u32 distinct_bytes =
      get_values_per_tile(info.tiling, role) * get_tile_count(info.tiling, role) * element_bits / 8;
  const int log2_element_bits = std::countr_zero(element_bits);
  for (u32 byte_offset = 0; byte_offset < std::min(distinct_bytes, fragment_bytes);
       byte_offset += access_bytes) {
    const auto [major, minor] = get_major_minor(0, byte_offset);
    Row<u64> addresses;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      addresses[lane] =
          base_addresses[lane] +
          ((first_elements[lane] + u64{major} * strides[lane] + minor) << log2_element_bits) / 8;
    }
    const SubAccess access{Kind, op.space, access_bytes};
    if (ValueTracer* tracer = execution.subscribers.value_tracer)
      tracer->on_fragment_access(byte_offset);
    if (access_bytes == register_bytes) {
      if (!execute_sub_access(execution, access, addresses, active, get_register_slot(byte_offset)))
        return HandlerResult::Yield;
      continue;
    }
    // An access to part of a register is staged through the sink slot.
    Row<u32>& full_register = registers.get_row<u32>(get_register_slot(byte_offset));
    Row<u32>& staging_row = registers.get_row<u32>(kSinkSlot);
    const u32 shift = 8 * (byte_offset % register_bytes);
    for (u32 lane = 0; lane < kWarpSize; ++lane) staging_row[lane] = full_register[lane] >> shift;
    if (!execute_sub_access(execution, access, addresses, active, kSinkSlot))
      return HandlerResult::Yield;
    const u32 mask = ((1U << 8 * access_bytes) - 1) << shift;
    for (u32 lane = 0; Kind == OpKind::Load && lane < kWarpSize; ++lane)
      full_register[lane] = (full_register[lane] & ~mask) | (staging_row[lane] << shift & mask);
  }
  for (u32 byte_offset = distinct_bytes; Kind == OpKind::Load && byte_offset < fragment_bytes;
       byte_offset += register_bytes) {
    std::memcpy(&registers.get_row<u32>(get_register_slot(byte_offset)),
                &registers.get_row<u32>(get_register_slot(byte_offset - distinct_bytes)),
                kWarpSize * register_bytes);
  }
  return HandlerResult::Next;
}

struct TileRegisterCounts {
  u32 left;
  u32 right;
  u32 accumulator;

  explicit TileRegisterCounts(const MatrixTiling& tiling)
      : left(get_values_per_tile(tiling, FragmentRole::Left) * tiling.multiplicand_bits /
             get_register_bits(tiling.multiplicand_bits)),
        right(get_values_per_tile(tiling, FragmentRole::Right) * tiling.multiplicand_bits /
              get_register_bits(tiling.multiplicand_bits)),
        accumulator(tiling.accumulator_register_count /
                    get_tile_count(tiling, FragmentRole::Accumulator)) {}
};

HandlerResult execute_wmma_mma(Execution& execution, const Op& op, LaneMask active) {
  multiply_wmma_fragments(op, execution.get_op_info(), execution.registers, op.operands, active);
  return HandlerResult::Next;
}

MatrixTiling consume_shape(OpBuilder& builder) {
  return builder.consume_required_choice<MatrixTiling>({{"m16n16k16", {16, 16, 1, 2}},
                                                        {"m32n8k16", {16, 16, 2, 1}},
                                                        {"m8n32k16", {16, 16, 2, 1, true}},
                                                        {"m16n16k8", {16, 8, 1, 2}},
                                                        {"m8n8k4", {8, 4}},
                                                        {"m8n8k32", {8, 32}},
                                                        {"m8n8k128", {8, 128}}});
}

MatrixShape get_wmma_shape(const MatrixTiling& tiling) {
  MatrixShape shape{static_cast<u8>(tiling.row_tile_count * tiling.tile_rows),
                    static_cast<u8>(tiling.column_tile_count * 8),
                    static_cast<u16>(tiling.tile_depth)};
  if (tiling.is_transposed) std::swap(shape.row_count, shape.column_count);
  return shape;
}

void check_element_type(Type type) {
  if (get_element_bits(type) == 0 || get_element_bits(type) > 64)
    throw UnsupportedInstruction(
        fmt::format("a fragment cannot have elements of type .{}", ptx::get_name(type)));
}

void check_register_count(std::string_view fragment_name, u32 register_count, u32 min_count,
                          u32 max_count = ~0U) {
  if (register_count >= min_count && register_count <= max_count) return;
  throw UnsupportedInstruction(fmt::format("the register count of fragment {} must be {}{}, got {}",
                                           fragment_name, min_count == max_count ? "" : "at least ",
                                           min_count, register_count));
}

/// Appends a fragment's registers, and returns their count.
u32 add_fragment(OpBuilder& builder, u32 operand_index, Type type, bool is_written) {
  const std::vector<ptx::Operand> parts =
      builder.flatten_operand(builder.get_operand(operand_index));
  for (const ptx::Operand& part : parts) {
    if (is_written) {
      builder.add_destination(part, get_register_type(type));
    } else {
      builder.add_source(part, get_register_type(type));
    }
  }
  return static_cast<u32>(parts.size());
}

void decode_fragment_access(OpBuilder& builder, bool is_load) {
  builder.expect_operand_count(2, 3);
  Op& op = builder.op;
  const MatrixTiling& tiling = builder.info.tiling;
  using enum FragmentRole;
  const auto role =
      builder.consume_required_choice<FragmentRole>({{"a", tiling.is_transposed ? Right : Left},
                                                     {"b", tiling.is_transposed ? Left : Right},
                                                     {"c", Accumulator},
                                                     {"d", Accumulator}});
  const bool is_column_major = builder.consume_required_choice<bool>(
                                   {{"row", false}, {"col", true}}) != tiling.is_transposed;
  op.space = builder.consume_space().value_or(ptx::Space::Generic);
  op.type = builder.consume_type();
  check_element_type(op.type);
  op.details = WmmaAccessDetails{role, is_column_major};

  const ptx::Operand default_stride{.kind = ptx::Operand::Kind::Integer,
                                    .value = get_dense_stride(tiling, role, is_column_major)};
  builder.add_address_value(builder.get_operand(is_load ? 1 : 0), op.space);
  builder.add_source(builder.get_operand_count() == 3 ? builder.get_operand(2) : default_stride,
                     Type::U32);
  add_fragment(builder, is_load ? 0 : 1, op.type, is_load);
  const CpuLevel cpu_level = builder.get_cpu_level();
  set_warp_wide_handler(
      builder, is_load
                   ? CpuDispatch<load_or_store_fragment<OpKind::Load>>::get_function(cpu_level)
                   : CpuDispatch<load_or_store_fragment<OpKind::Store>>::get_function(cpu_level));
}

void decode_wmma_mma(OpBuilder& builder) {
  builder.expect_operand_count(4, 4);
  ptx::Mnemonic& mnemonic = builder.mnemonic;
  MatrixTiling& tiling = builder.info.tiling;
  while (mnemonic.consume_one_of({"row", "col"})) {
  }
  // With f16 multiplicands, the mnemonic gives only the types of D and C.
  std::vector<Type> types;
  while (const auto type = mnemonic.consume_type()) types.push_back(*type);
  if (types.size() == 2) types = {types[0], Type::F16, Type::F16, types[1]};
  if (types.size() != 4)
    throw UnsupportedInstruction(
        fmt::format("2 or 4 type modifiers are required, got {}", types.size()));
  check_element_type(types[1]);
  tiling.multiplicand_bits = get_element_bits(types[1]);
  tiling.accumulator_register_count = add_fragment(builder, 0, types[0], true);
  tiling.a_register_count = add_fragment(builder, 1, types[1], false);
  tiling.b_register_count = add_fragment(builder, 2, types[2], false);
  const u32 c_register_count = add_fragment(builder, 3, types[3], false);

  std::string tile_mnemonic =
      fmt::format("mma.sync.aligned.m{}n8k{}.row.col", tiling.tile_rows, tiling.tile_depth);
  for (const std::string_view option : mnemonic.get_remaining_modifiers())
    tile_mnemonic += fmt::format(".{}", option);
  if (tiling.is_transposed) std::swap(types[1], types[2]);
  for (const Type type : types) tile_mnemonic += fmt::format(".{}", ptx::get_name(type));
  const TileRegisterCounts per_tile(tiling);
  const std::array widths = {per_tile.accumulator, per_tile.left, per_tile.right,
                             per_tile.accumulator};
  const auto form = select_form(ptx::Mnemonic(tile_mnemonic), widths, builder.get_cpu_level());
  if (!form) {
    throw UnsupportedInstruction(fmt::format("no supported form of {} has {} accumulator registers",
                                             tile_mnemonic, per_tile.accumulator));
  }
  u32 min_a_count = per_tile.left * tiling.row_tile_count;
  u32 min_b_count = per_tile.right * tiling.column_tile_count;
  if (tiling.is_transposed) std::swap(min_a_count, min_b_count);
  check_register_count("A", tiling.a_register_count, min_a_count);
  check_register_count("B", tiling.b_register_count, min_b_count);
  check_register_count("C", c_register_count, tiling.accumulator_register_count,
                       tiling.accumulator_register_count);
  mnemonic = ptx::Mnemonic("");
  builder.op.modifiers = {form->modifiers};
  builder.op.details = WmmaMultiplyDetails{get_wmma_shape(tiling)};
  builder.info.staging.compute_handler = form->handler;
  set_warp_wide_handler(builder, execute_wmma_mma);
}

}  // namespace

void multiply_wmma_fragments(const Op& op, const OpInfo& info, const Registers& registers,
                             const Slot* operands, LaneMask active) {
  const MatrixTiling& tiling = info.tiling;
  const TileRegisterCounts per_tile(tiling);
  const Slot* a = operands + tiling.accumulator_register_count;
  const Slot* b = a + tiling.a_register_count;
  const Slot* c = b + tiling.b_register_count;
  if (tiling.is_transposed) std::swap(a, b);
  for (u32 tile = 0; tile < get_tile_count(tiling, FragmentRole::Accumulator); ++tile) {
    std::array<Slot, 32> slots;
    auto* next =
        std::copy_n(operands + tile * per_tile.accumulator, per_tile.accumulator, slots.begin());
    next = std::copy_n(a + tile / tiling.column_tile_count * per_tile.left, per_tile.left, next);
    next = std::copy_n(b + tile % tiling.column_tile_count * per_tile.right, per_tile.right, next);
    std::copy_n(c + tile * per_tile.accumulator, per_tile.accumulator, next);
    info.staging.compute_handler(registers, slots.data(), op.modifiers.bits, active);
  }
}

void decode_wmma(OpBuilder& builder) {
  builder.info.tiling = consume_shape(builder);
  builder.consume_required({"sync", "aligned"});
  if (builder.mnemonic.consume_modifier("mma")) return decode_wmma_mma(builder);
  decode_fragment_access(builder,
                         builder.consume_required_choice<bool>({{"load", true}, {"store", false}}));
}

}  // namespace lanewise::sim
