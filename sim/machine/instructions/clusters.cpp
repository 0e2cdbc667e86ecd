#include "sim/machine/cluster_position.hpp"
#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/instructions/sub_access.hpp"
#include "sim/machine/memory/address_windows.hpp"
#include "sim/machine/spin_detection.hpp"

namespace lanewise::sim {
namespace {

using ptx::Type;

/// A cluster barrier orders memory like a release and an acquire of one location, so checkers see
/// it as such accesses to the workspace. Consecutive phases use different locations.
HandlerResult emit_ordering_access(Execution& execution, OpKind kind, Ordering ordering,
                                   LaneMask lanes, u32 phase) {
  const u64 first_block =
      ClusterPosition(execution.get_launch(), execution.block).get_peer_id(0)->value;
  Row<u64> addresses;
  addresses.fill(execution.get_or_allocate_workspace().value + 8 +
                 first_block % kMaxWorkspaceBlocks * 8 + phase % 2 * 4);
  return to_handler_result(
      execute_sub_access(execution, {kind, ptx::Space::Global, 4, ordering, Scope::Cluster},
                         addresses, lanes, [](u32 /*lane*/, std::byte* /*bytes*/) {}));
}

HandlerResult execute_cluster_arrive(Execution& execution, const Op& op, LaneMask active) {
  execution.warp.cluster_arrived_lanes |= active;
  return emit_ordering_access(execution, OpKind::Atomic, op.ordering, active,
                              execution.block.cluster_barrier_phase);
}

void complete_if_all_arrived(Execution& execution) {
  const ClusterPosition position(execution.get_launch(), execution.block);
  std::vector<Block*> peers;
  for (u32 rank = 0; rank < position.cluster_size.count(); ++rank) {
    if (position.get_peer_id(rank)->value >= execution.get_machine().get_started_block_count())
      return;
    Block* peer = execution.find_cluster_peer(rank);
    if (peer == nullptr) continue;
    for (const Warp& warp : peer->warps) {
      if (!warp.cluster_arrived_lanes.contains_all(warp.live_lanes)) return;
    }
    peers.push_back(peer);
  }
  for (Block* peer : peers) {
    ++peer->cluster_barrier_phase;
    for (Warp& warp : peer->warps)
      warp.cluster_released_lanes = std::exchange(warp.cluster_arrived_lanes, {});
  }
  execution.mark_memory_changed();
}

// Lanes that cannot pass are parked, and retry when the memory version changes.
HandlerResult execute_cluster_wait(Execution& execution, const Op& op, LaneMask active) {
  Warp& warp = execution.warp;
  if (!warp.cluster_released_lanes.contains_all(active)) complete_if_all_arrived(execution);
  if (warp.cluster_released_lanes.contains_all(active)) {
    warp.cluster_released_lanes -= active;
    prevent_parking(execution.get_group());
    return emit_ordering_access(execution, OpKind::Load, Ordering::Acquire, active,
                                execution.block.cluster_barrier_phase - 1);
  }
  execution.split_off_inactive_lanes(op, active);
  park_group(execution.get_machine(), execution.get_group());
  return HandlerResult::Yield;
}

template <class T>
HandlerResult execute_mapa(Execution& execution, const Op& op, LaneMask active) {
  const Registers& registers = execution.registers;
  const u32 current_rank = ClusterPosition(execution.get_launch(), execution.block).get_rank();
  for (const u32 lane : active) {
    const T address = registers.get_row<T>(op.operands[1])[lane];
    const u32 rank = registers.get_row<u32>(op.operands[2])[lane];
    const T block_local_address =
        address - static_cast<u32>(address) / kClusterRankStride * kClusterRankStride;
    registers.get_row<T>(op.operands[0])[lane] =
        rank == current_rank
            ? block_local_address
            : block_local_address + (std::min(rank, 254U) + 1) * kClusterRankStride;
  }
  return HandlerResult::Next;
}

template <class T>
HandlerResult execute_getctarank(Execution& execution, const Op& op, LaneMask active) {
  const u32 current_rank = ClusterPosition(execution.get_launch(), execution.block).get_rank();
  for (const u32 lane : active) {
    const u32 rank_plus_one =
        static_cast<u32>(execution.registers.get_row<T>(op.operands[1])[lane]) / kClusterRankStride;
    execution.registers.get_row<u32>(op.operands[0])[lane] =
        rank_plus_one == 0 ? current_rank : rank_plus_one - 1;
  }
  return HandlerResult::Next;
}

/// Returns whether the address type has 64 bits.
bool consume_address_type(OpBuilder& builder) {
  builder.mnemonic.consume_modifier("shared::cluster");
  builder.op.kind = OpKind::Compute;
  builder.op.batch_mode = BatchMode::PerWarp;
  builder.op.type = builder.consume_type({Type::U32, Type::U64});
  return builder.op.type == Type::U64;
}

}  // namespace

void decode_cluster_barrier(OpBuilder& builder) {
  builder.expect_operand_count(0, 0);
  builder.mnemonic.consume_modifier("aligned");
  const bool is_wait = builder.consume_required_choice<bool>({{"arrive", false}, {"wait", true}});
  builder.consume_ordering_and_scope(is_wait ? Ordering::Acquire : Ordering::Release,
                                     Scope::Cluster);
  builder.op.kind = OpKind::ClusterBarrier;
  builder.op.effect_handler = is_wait ? execute_cluster_wait : execute_cluster_arrive;
}

void decode_map_address(OpBuilder& builder) {
  builder.expect_operand_count(3, 3);
  builder.op.effect_handler = consume_address_type(builder) ? execute_mapa<u64> : execute_mapa<u32>;
  builder.add_destination(builder.get_operand(0), builder.op.type);
  builder.add_source(builder.get_operand(1), builder.op.type);
  builder.add_source(builder.get_operand(2), Type::U32);
}

void decode_block_rank(OpBuilder& builder) {
  builder.expect_operand_count(2, 2);
  builder.op.effect_handler =
      consume_address_type(builder) ? execute_getctarank<u64> : execute_getctarank<u32>;
  builder.add_destination(builder.get_operand(0), Type::U32);
  builder.add_source(builder.get_operand(1), builder.op.type);
}

}  // namespace lanewise::sim
