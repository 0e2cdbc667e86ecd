#include <cstring>

#include <fmt/format.h>

#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/instructions/sub_access.hpp"

namespace lanewise::sim {
namespace {

using ptx::Space;
using ptx::Type;
using CopyOperation = AsyncCopyDetails::Operation;

// Op::operands of a copy. A bulk copy's last operand is its mbarrier, if it has one.
constexpr u32 kDestinationOperand = 0;
constexpr u32 kSourceOperand = 1;
constexpr u32 kSizeOperand = 2;
constexpr u32 kMbarrierOperand = 3;

constexpr u32 kBulkChunkBytes = 16;

SubAccess make_destination_access(u32 size, CopyStage stage) {
  return {.kind = OpKind::Store, .space = Space::Shared, .size_bytes = size, .copy_stage = stage};
}

void emit_copy_sync(Execution& execution, const Op& op, LaneMask lanes, CopySyncEvent::Kind kind) {
  const auto& details = op.get_details<AsyncCopyDetails>();
  for (Observer* observer : execution.subscribers.synchronization) {
    observer->on_copy_sync(
        execution.get_machine(),
        {execution.make_actor(lanes), kind, details.completion, details.max_pending_groups});
  }
}

bool read_source(Execution& execution, PendingCopy& copy) {
  Row<u64> sources = copy.source_addresses;
  const Row<u32>& source_bytes = copy.source_bytes;
  LaneMask full_size_lanes;
  for (const u32 lane : copy.lanes) {
    if (source_bytes[lane] >= copy.size_bytes) full_size_lanes |= LaneMask::from_lane(lane);
  }
  bool is_running = execute_sub_access(execution,
                                       {.kind = OpKind::Load,
                                        .space = Space::Global,
                                        .size_bytes = copy.size_bytes,
                                        .cost_model = CostModel::PerLane},
                                       sources, full_size_lanes, [&](u32 lane, std::byte* data) {
                                         std::memcpy(copy.data[lane].data(), data, copy.size_bytes);
                                       });
  for (u32 byte_index = 0;
       is_running && full_size_lanes != copy.lanes && byte_index < copy.size_bytes; ++byte_index) {
    LaneMask partial_lanes;
    for (const u32 lane : copy.lanes - full_size_lanes) {
      if (byte_index < source_bytes[lane]) partial_lanes |= LaneMask::from_lane(lane);
    }
    is_running = execute_sub_access(
        execution, {OpKind::Load, Space::Global, 1}, sources, partial_lanes,
        [&](u32 lane, const std::byte* data) { copy.data[lane][byte_index] = *data; });
    for (u64& source : sources) ++source;
  }
  return is_running;
}

HandlerResult execute_async_copy(Execution& execution, const Op& op, LaneMask active) {
  const Actor actor = execution.make_actor(active);
  PendingCopy copy{active,
                   actor.pc,
                   actor.site,
                   op.get_details<AsyncCopyDetails>().size_bytes,
                   get_lane_addresses(execution, op, kDestinationOperand),
                   get_lane_addresses(execution, op, kSourceOperand)};
  Row<u32>& source_bytes = copy.source_bytes;
  if (const Slot slot = op.operands[kSizeOperand]; slot.file == RegisterFile::Predicate) {
    for (const u32 lane : ~execution.registers.get_predicate(slot))
      source_bytes[lane] = copy.size_bytes;
  } else {
    source_bytes = execution.registers.get_row<u32>(slot);
  }
  if (!read_source(execution, copy)) return HandlerResult::Yield;

  copy.lanes = {};
  const bool is_running = execute_sub_access(
      execution, make_destination_access(copy.size_bytes, CopyStage::Issued),
      copy.destination_addresses, active,
      [&](u32 lane, std::byte* /*destination*/) { copy.lanes |= LaneMask::from_lane(lane); });
  execution.warp.pending_copies.push_back(copy);
  return to_handler_result(is_running);
}

HandlerResult execute_commit_group(Execution& execution, const Op& op, LaneMask active) {
  emit_copy_sync(execution, op, active, CopySyncEvent::Kind::Commit);
  for (PendingCopy& copy : execution.warp.pending_copies) {
    for (const u32 lane : copy.lanes& active) ++copy.commits_since_issue[lane];
  }
  return HandlerResult::Next;
}

HandlerResult execute_copy_wait(Execution& execution, const Op& op, LaneMask active) {
  using enum CopySyncEvent::Kind;
  const auto& details = op.get_details<AsyncCopyDetails>();
  const bool is_wait_all = details.operation == CopyOperation::WaitAll;
  emit_copy_sync(execution, op, active, is_wait_all ? WaitAll : Wait);
  return to_handler_result(
      complete_async_copies(execution, active, is_wait_all ? 0 : details.max_pending_groups + 1));
}

HandlerResult execute_copy_mbarrier_arrive(Execution& execution, const Op& op, LaneMask active) {
  emit_copy_sync(execution, op, active, CopySyncEvent::Kind::MbarrierArrive);
  const u32 arrival_count =
      op.get_details<AsyncCopyDetails>().operation == CopyOperation::ArriveNoIncrement ? 1 : 0;
  return to_handler_result(complete_async_copies(execution, active, 0) &&
                           signal_mbarriers(execution, op.space,
                                            get_lane_addresses(execution, op, 0), active,
                                            arrival_count, 0));
}

// A bulk copy completes immediately, as an access by the lane that issues it.
bool copy_bulk_for_lane(Execution& execution, const Op& op, u32 lane, u32 size_bytes) {
  Row<u64> sources = get_lane_addresses(execution, op, kSourceOperand);
  Row<u64> destinations = get_lane_addresses(execution, op, kDestinationOperand);
  const Space source_space = op.get_details<AsyncCopyDetails>().source_space;
  for (u32 copied_bytes = 0; copied_bytes < size_bytes; copied_bytes += kBulkChunkBytes) {
    std::array<std::byte, kBulkChunkBytes> chunk{};
    if (!execute_sub_access(execution, {OpKind::Load, source_space, kBulkChunkBytes}, sources,
                            LaneMask::from_lane(lane),
                            [&](u32 /*lane*/, std::byte* data) {
                              std::memcpy(chunk.data(), data, kBulkChunkBytes);
                            }) ||
        !execute_sub_access(execution, {OpKind::Store, op.space, kBulkChunkBytes}, destinations,
                            LaneMask::from_lane(lane), [&](u32 /*lane*/, std::byte* data) {
                              std::memcpy(data, chunk.data(), kBulkChunkBytes);
                            })) {
      return false;
    }
    sources[lane] += kBulkChunkBytes;
    destinations[lane] += kBulkChunkBytes;
  }
  return true;
}

HandlerResult execute_bulk_copy(Execution& execution, const Op& op, LaneMask active) {
  for (const u32 lane : active) {
    const u32 size_bytes = execution.registers.get_row<u32>(op.operands[kSizeOperand])[lane];
    if (size_bytes % kBulkChunkBytes != 0) {
      return execution.raise_fault(
          LaneMask::from_lane(lane),
          {.kind = Fault::Kind::Trap,
           .detail = fmt::format("the size of a bulk copy must be a multiple of {} bytes, got {}",
                                 kBulkChunkBytes, size_bytes)});
    }
    if (!copy_bulk_for_lane(execution, op, lane, size_bytes)) return HandlerResult::Yield;
    if (op.get_details<AsyncCopyDetails>().completion == AsyncCompletion::Mbarrier &&
        !signal_mbarriers(execution, Space::Shared,
                          get_lane_addresses(execution, op, kMbarrierOperand),
                          LaneMask::from_lane(lane), 0, size_bytes)) {
      return HandlerResult::Yield;
    }
  }
  return HandlerResult::Next;
}

template <CopySyncEvent::Kind Kind>
HandlerResult execute_bulk_sync(Execution& execution, const Op& op, LaneMask active) {
  emit_copy_sync(execution, op, active, Kind);
  return HandlerResult::Next;
}

void decode_bulk_copy(OpBuilder& builder, AsyncCopyDetails& details) {
  const Space destination_space = builder.consume_required_space();
  details.source_space = builder.consume_required_space();
  const bool has_mbarrier = destination_space == Space::Shared;
  if (has_mbarrier) details.completion = AsyncCompletion::Mbarrier;
  builder.consume_required({has_mbarrier ? "mbarrier::complete_tx::bytes" : "bulk_group"});
  const u32 operand_count = has_mbarrier ? 4 : 3;
  builder.expect_operand_count(operand_count, operand_count + builder.consume_cache_hints());
  builder.add_address_value(builder.get_operand(kDestinationOperand), destination_space);
  builder.add_address_value(builder.get_operand(kSourceOperand), details.source_space);
  builder.add_source(builder.get_operand(kSizeOperand), Type::U32);
  if (has_mbarrier) builder.add_address_value(builder.get_operand(kMbarrierOperand), Space::Shared);
  builder.op.space = destination_space;

  builder.op.ordering = Ordering::Release;
  builder.op.effect_handler = execute_bulk_copy;
}

void decode_bulk_operation(OpBuilder& builder, AsyncCopyDetails& details) {
  using enum CopySyncEvent::Kind;
  ptx::Mnemonic& mnemonic = builder.mnemonic;
  if (mnemonic.consume_modifier("prefetch")) {
    details.operation = CopyOperation::Prefetch;
    decode_hint(builder);
  } else if (mnemonic.consume_modifier("commit_group")) {
    details.operation = CopyOperation::Commit;
    builder.op.effect_handler = execute_bulk_sync<Commit>;
  } else if (mnemonic.consume_modifier("wait_group")) {
    builder.expect_operand_count(1, 1);
    const bool is_read = mnemonic.consume_modifier("read");
    details.operation = is_read ? CopyOperation::WaitRead : CopyOperation::Wait;
    details.max_pending_groups = static_cast<u32>(builder.get_operand(0).value);
    builder.op.effect_handler = is_read ? execute_bulk_sync<WaitRead> : execute_bulk_sync<Wait>;
  } else if (mnemonic.consume_modifier("tensor")) {
    throw UnsupportedInstruction("tensor copies are not implemented");
  } else {
    decode_bulk_copy(builder, details);
  }
}

void decode_non_bulk_copy(OpBuilder& builder, AsyncCopyDetails& details) {
  const Space destination_space = builder.consume_required_space();
  details.source_space = builder.consume_required_space();
  if (destination_space != Space::Shared || details.source_space != Space::Global) {
    throw UnsupportedInstruction(fmt::format("the state spaces must be .shared.global, got .{}.{}",
                                             ptx::get_name(destination_space),
                                             ptx::get_name(details.source_space)));
  }
  const u32 hint_count = builder.consume_cache_hints();
  builder.expect_operand_count(3 + hint_count, 4 + hint_count);
  const i64 size = builder.get_operand(kSizeOperand).value;
  if (size != 4 && size != 8 && size != 16)
    throw UnsupportedInstruction(fmt::format("cp-size must be 4, 8 or 16, got {}", size));
  builder.add_address_value(builder.get_operand(kDestinationOperand), Space::Shared);
  builder.add_address_value(builder.get_operand(kSourceOperand), Space::Global);
  const ptx::Operand& source_size_operand =
      builder.get_operand(builder.get_operand_count() - hint_count - 1);
  const bool is_ignore_source =
      source_size_operand.kind == ptx::Operand::Kind::Register &&
      builder.function.registers[source_size_operand.index].type == Type::Pred;
  builder.add_source(source_size_operand, is_ignore_source ? Type::Pred : Type::U32);
  builder.op.space = Space::Shared;
  details.size_bytes = static_cast<u8>(size);
  builder.op.effect_handler = execute_async_copy;
}

void decode_non_bulk_operation(OpBuilder& builder, AsyncCopyDetails& details) {
  ptx::Mnemonic& mnemonic = builder.mnemonic;
  Op& op = builder.op;
  if (mnemonic.consume_modifier("commit_group")) {
    details.operation = CopyOperation::Commit;
    op.effect_handler = execute_commit_group;
  } else if (mnemonic.consume_modifier("wait_all")) {
    details.operation = CopyOperation::WaitAll;
    op.effect_handler = execute_copy_wait;
  } else if (mnemonic.consume_modifier("wait_group")) {
    details.operation = CopyOperation::Wait;
    details.max_pending_groups = static_cast<u32>(builder.get_operand(0).value);
    op.effect_handler = execute_copy_wait;
  } else if (mnemonic.consume_modifier("mbarrier")) {
    builder.consume_required({"arrive", "b64"});
    details.operation = mnemonic.consume_modifier("noinc") ? CopyOperation::ArriveNoIncrement
                                                           : CopyOperation::Arrive;
    op.space = builder.consume_space().value_or(Space::Generic);
    op.ordering = Ordering::Release;
    builder.add_address_value(builder.get_operand(0), op.space);
    op.effect_handler = execute_copy_mbarrier_arrive;
  } else {
    decode_non_bulk_copy(builder, details);
  }
}

}  // namespace

bool complete_async_copies(Execution& execution, LaneMask lanes, u32 min_commit_count) {
  bool is_running = true;
  for (PendingCopy& copy : execution.warp.pending_copies) {
    LaneMask completing_lanes;
    for (const u32 lane : copy.lanes& lanes) {
      if (copy.commits_since_issue[lane] >= min_commit_count)
        completing_lanes |= LaneMask::from_lane(lane);
    }
    copy.lanes -= completing_lanes;
    execution.actor_override = {execution.block.id, execution.warp_id, completing_lanes, copy.pc,
                                copy.site};
    is_running &= execute_sub_access(
        execution, make_destination_access(copy.size_bytes, CopyStage::Completed),
        copy.destination_addresses, completing_lanes, [&](u32 lane, std::byte* data) {
          std::memcpy(data, copy.data[lane].data(), copy.size_bytes);
        });
    execution.actor_override.reset();
  }
  std::erase_if(execution.warp.pending_copies,
                [](const PendingCopy& copy) { return copy.lanes.none(); });
  return is_running;
}

void decode_async_copy(OpBuilder& builder) {
  builder.consume_required({"async"});
  AsyncCopyDetails details;
  if (builder.mnemonic.consume_modifier("bulk")) {
    details.completion = AsyncCompletion::BulkGroup;
    decode_bulk_operation(builder, details);
  } else {
    decode_non_bulk_operation(builder, details);
  }
  builder.op.kind = OpKind::AsyncCopy;
  builder.op.details = details;
}

}  // namespace lanewise::sim
