#include <fmt/format.h>

#include "sim/machine/block_batch/memory_handlers.hpp"
#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/instructions/memory_ops.hpp"
#include "sim/machine/simd_dispatch.hpp"

namespace lanewise::sim {
namespace {

using ptx::Space;
using ptx::Type;

constexpr u32 kMaxAccessBytes = 16;

HandlerResult execute_memory_op(Execution& execution, const Op& op, LaneMask active) {
  return execute_checked_access(
      execution, op, active,
      [&](const ResolvedAddress& resolved, const AccessPattern& pattern) {
        return execute_access(execution, op, resolved, pattern, pattern.lanes);
      },
      [&](LaneMask invalid_lanes) { zero_results(execution, op, invalid_lanes); });
}

[[gnu::noinline]] HandlerResult execute_memory_op_slow_path(Execution& execution, const Op& op,
                                                            LaneMask active) {
  return CpuDispatch<execute_memory_op>::get_function(execution.program.cpu_level)(execution, op,
                                                                                   active);
}

/// Fast path for the most common access, specialized at decode time: one word per lane in the
/// block's own shared memory, at valid 32-bit addresses.
template <auto RowFunction, bool IsStore>
HandlerResult execute_shared_word_access(Execution& execution, const Op& op, LaneMask active) {
  const Row<u32>& addresses = execution.registers.get_row<u32>(op.operands[0]);
  const u32 first_address =
      addresses[active.get_first_lane()] + static_cast<u32>(op.address_offset);
  const ResolvedAddress resolved = make_resolved_address(execution.block, first_address);
  alignas(64) Row<i32> deltas;
  compute_deltas(addresses, active, deltas);
  AccessPattern& pattern = update_cached_pattern(execution, deltas, active, sizeof(u32));
  if (!is_valid_access(resolved, first_address, pattern)) [[unlikely]]
    return execute_memory_op_slow_path(execution, op, active);
  const Op specialized_op = make_word_access(IsStore ? OpKind::Store : OpKind::Load, op.operands);
  if (IsStore) count_and_emit_access(execution, specialized_op, resolved, pattern, active);
  RowFunction(execution, specialized_op, resolved, pattern, active);
  if (!IsStore) count_and_emit_access(execution, specialized_op, resolved, pattern, {});
  return HandlerResult::Next;
}

/// Loads a named kernel parameter, whose bounds were checked at decode time.
template <class T>
HandlerResult execute_parameter_load(Execution& execution, const Op& op, LaneMask active) {
  Row<T> row;
  row.fill(read_as<T>(
      &execution.get_launch().parameters[execution.registers.get_row<u32>(op.operands[0])[0]]));
  blend_row(execution.registers.get_row<T>(op.operands[1]), row, active);
  return HandlerResult::Next;
}

HandlerResult execute_fence(Execution& execution, const Op& op, LaneMask active) {
  for (Observer* observer : execution.subscribers.synchronization) {
    observer->on_fence(execution.get_machine(),
                       {execution.make_actor(active), op.ordering, op.scope});
  }
  return HandlerResult::Next;
}

/// Consumes the modifiers that all accesses have in common, and appends the address.
void decode_access(OpBuilder& builder, OpKind kind, u32 operand_count, u32 address_index) {
  Op& op = builder.op;
  op.kind = kind;
  op.space = builder.consume_space().value_or(Space::Generic);
  op.type = builder.consume_type();
  op.vector_width = builder.consume_choice<u8>({{"v2", 2}, {"v4", 4}}).value_or(1);
  if (op.type == Type::B128) {
    op.type = Type::B64;
    op.vector_width *= 2;
  }
  op.element_bytes = static_cast<u8>(ptx::get_type_size(op.type));
  op.is_sign_extended = ptx::is_signed(op.type);
  if (op.element_bytes == 0)
    throw UnsupportedInstruction(
        fmt::format("memory cannot be accessed as .{}", ptx::get_name(op.type)));
  if (op.get_access_size() > kMaxAccessBytes) {
    throw UnsupportedInstruction(fmt::format("the access size must be at most {} bytes, got {}",
                                             kMaxAccessBytes, op.get_access_size()));
  }

  builder.expect_operand_count(operand_count, operand_count + builder.consume_cache_hints());
  builder.add_address(builder.get_operand(address_index));
  if (kind != OpKind::Load && (op.space == Space::Const || op.space == Space::Param)) {
    throw UnsupportedInstruction(
        fmt::format("cannot store to the read-only .{} state space", ptx::get_name(op.space)));
  }
}

/// Appends the data operands of a load or store, and sets Op::can_copy_rows.
void decode_elements(OpBuilder& builder, const ptx::Operand& vector) {
  Op& op = builder.op;
  const std::vector<ptx::Operand> elements = builder.flatten_operand(vector);
  if (elements.size() != op.vector_width) {
    throw UnsupportedInstruction(
        fmt::format("the element count of the data operand must be {}, got {}", op.vector_width,
                    elements.size()));
  }
  op.can_copy_rows = op.kind == OpKind::Store || (op.ordering == Ordering::Weak &&
                                                  (op.element_bytes >= 4 || !op.is_sign_extended));
  for (const ptx::Operand& element : elements) {
    if (op.kind == OpKind::Load) {
      builder.add_destination(element, op.type, OpBuilder::OperandFit::AnyWidth);
    } else {
      builder.add_source(element, op.type, OpBuilder::OperandFit::AnyWidth);
    }
    op.can_copy_rows &=
        op.element_bytes == 8 || builder.info.operands.back().slot.file != RegisterFile::Wide;
  }
}

void set_access_handlers(OpBuilder& builder) {
  Op& op = builder.op;
  const CpuLevel cpu_level = builder.get_cpu_level();
  op.effect_handler = CpuDispatch<execute_memory_op>::get_function(cpu_level);
  if (is_shared_word_access(op) && op.scope == Scope::System) {
    op.effect_handler =
        op.kind == OpKind::Load
            ? select_simd_function<execute_shared_word_access<load_rows<u32>, false>>(
                  cpu_level, op.effect_handler)
            : select_simd_function<execute_shared_word_access<store_rows<u32>, true>>(
                  cpu_level, op.effect_handler);
  }
  // A trace does not record the order that an acquire or a release establishes.
  if (!is_acquire_or_release(op.ordering) && builder.can_trace_accesses())
    builder.set_block_handler(select_block_access_handler(op, cpu_level));
}

/// Does not consume the modifier, which select_atomic_update needs too.
AtomicOperation peek_atomic_operation(OpBuilder& builder) {
  using enum AtomicOperation;
  const ptx::Mnemonic saved_mnemonic = builder.mnemonic;
  const auto operation =
      builder.consume_required_choice<AtomicOperation>({{"add", Add},
                                                        {"inc", Increment},
                                                        {"dec", Decrement},
                                                        {"min", Min},
                                                        {"max", Max},
                                                        {"and", And},
                                                        {"or", Or},
                                                        {"xor", Xor},
                                                        {"exch", Exchange},
                                                        {"cas", CompareAndSwap}});
  builder.mnemonic = saved_mnemonic;
  return operation;
}

/// Returns Op::commuting_class: nonzero for an integer operation whose result does not depend on
/// order.
u8 get_commuting_class(const Op& op) {
  using enum AtomicOperation;
  constexpr std::array kCommutingOperations = {Add, Min, Max, And, Or, Xor};
  const auto* const found = std::ranges::find(kCommutingOperations, op.atomic_operation);
  if (found == kCommutingOperations.end() || ptx::is_float(op.type)) return 0;
  return static_cast<u8>(1 + 4 * (found - kCommutingOperations.begin()) +
                         (op.element_bytes == 8 ? 2 : 0) + (ptx::is_signed(op.type) ? 1 : 0));
}

bool reads_one_parameter(const OpBuilder& builder) {
  const Op& op = builder.op;
  const ptx::Operand& address = builder.get_operand(1);
  const VariableSymbol* variable = builder.find_symbol(address);
  return variable != nullptr && variable->space == Space::Param && op.vector_width == 1 &&
         op.can_copy_rows && op.get_access_size() >= 4 && address.value >= 0 &&
         address.value <= i64{variable->size} - op.get_access_size();
}

}  // namespace

void decode_load(OpBuilder& builder) {
  builder.info.is_non_coherent_load = builder.mnemonic.consume_modifier("nc");
  builder.consume_ordering_and_scope(Ordering::Weak, Scope::System);
  decode_access(builder, OpKind::Load, 2, 1);
  decode_elements(builder, builder.get_operand(0));
  if (!reads_one_parameter(builder)) {
    set_access_handlers(builder);
  } else if (builder.op.get_access_size() == 4) {
    set_simple_effect_handlers<execute_parameter_load<u32>>(builder);
  } else {
    set_simple_effect_handlers<execute_parameter_load<u64>>(builder);
  }
}

void decode_store(OpBuilder& builder) {
  builder.consume_ordering_and_scope(Ordering::Weak, Scope::System);
  decode_access(builder, OpKind::Store, 2, 0);
  decode_elements(builder, builder.get_operand(1));
  set_access_handlers(builder);
}

void decode_atomic(OpBuilder& builder) {
  Op& op = builder.op;
  op.is_reduction = builder.mnemonic.get_opcode() == "red";
  op.atomic_operation = peek_atomic_operation(builder);
  const u32 result_count = op.is_reduction ? 0 : 1;
  const bool is_compare_and_swap = op.atomic_operation == AtomicOperation::CompareAndSwap;
  builder.consume_ordering_and_scope(Ordering::Relaxed, Scope::Device);
  decode_access(builder, OpKind::Atomic, result_count + (is_compare_and_swap ? 3 : 2),
                result_count);
  if (op.vector_width != 1) {
    throw UnsupportedInstruction(fmt::format(
        "vector and .b128 atomics are not supported, got {} bytes", op.get_access_size()));
  }
  op.commuting_class = get_commuting_class(op);
  op.atomic_update = select_atomic_update(builder.mnemonic, op.type);
  if (op.atomic_update == nullptr) {
    throw UnsupportedInstruction(fmt::format(
        "no supported form of this atomic operation has type .{}", ptx::get_name(op.type)));
  }
  builder.add_destination(result_count == 1 ? builder.get_operand(0) : ptx::Operand{}, op.type);
  builder.add_source(builder.get_operand(result_count + 1), op.type);
  if (is_compare_and_swap) builder.add_source(builder.get_operand(result_count + 2), op.type);
  set_access_handlers(builder);
}

void decode_fence(OpBuilder& builder) {
  builder.expect_operand_count(0, 0);
  // The simulator has a single path to memory, so there are no proxies to order.
  if (builder.mnemonic.consume_modifier("proxy") ||
      builder.mnemonic.consume_modifier("mbarrier_init"))
    return decode_hint(builder);
  // Simulated memory is sequentially consistent, so .sc adds nothing to acquire and release.
  builder.mnemonic.consume_one_of({"sc", "gl"});
  builder.consume_ordering_and_scope(Ordering::AcquireRelease, Scope::Device);
  builder.op.kind = OpKind::Fence;
  builder.op.effect_handler = execute_fence;
  // A batched block is committed only if no two of its threads conflict between barriers, so a
  // block-scope fence orders nothing.
  if (builder.op.scope == Scope::Block) builder.op.batch_mode = BatchMode::Skip;
}

}  // namespace lanewise::sim
