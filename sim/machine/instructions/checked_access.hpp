#pragma once

// Checks a warp's access, reports its faults, counts its cost and emits its event.

#include "sim/machine/instructions/address_resolution.hpp"
#include "sim/machine/memory/speculative_memory.hpp"

namespace lanewise::sim {

/// The lanes that are aligned and within the same bounds as the first lane, and so can execute with
/// it. Empty if the first lane's address is invalid.
LaneMask find_lanes_grouped_with_first(Execution& execution, const Op& op, LaneMask lanes,
                                       u32 size);

/// Reports the first lane's invalid address, and returns all lanes with the same kind of fault.
LaneMask report_invalid_access(Execution& execution, const Op& op, LaneMask lanes, u32 size);

inline AccessPattern::CostKey make_cost_key(const Op& op, const ResolvedAddress& resolved,
                                            BankLayout bank_layout) {
  if (op.cost_model == CostModel::Uncounted) return {};
  const u32 granule_bytes =
      resolved.space == ptx::Space::Shared ? bank_layout.width_bytes : kSectorBytes;
  return {resolved.space, op.kind == OpKind::Load && op.cost_model != CostModel::MatrixRows,
          static_cast<u8>(resolved.offset & (granule_bytes - 1)), true};
}

constexpr AccessKind to_access_kind(OpKind kind) {
  if (kind == OpKind::Atomic) return AccessKind::Atomic;
  return kind == OpKind::Load ? AccessKind::Read : AccessKind::Write;
}

/// The SpeculativeAllocation that takes this access as a deferred reduction, or null if the access
/// takes effect immediately.
inline SpeculativeAllocation* find_deferring_allocation(const Op& op,
                                                        const ResolvedAddress& resolved,
                                                        const AccessPattern& pattern) {
  SpeculativeAllocation* const speculative = resolved.get_speculative_state();
  return is_deferrable_atomic(op) && speculative != nullptr &&
                 speculative->memory->can_defer_reduction(*speculative,
                                                          resolved.get_lane_offsets(pattern))
             ? speculative
             : nullptr;
}

/// Records an access in the speculative read and write sets, or else marks the written bytes as
/// initialized. `stored_lanes` are the lanes that wrote.
inline void record_global_access(const Op& op, AccessKind kind, const ResolvedAddress& resolved,
                                 const AccessPattern& pattern, LaneMask stored_lanes) {
  const LaneOffsets offsets = resolved.get_lane_offsets(pattern);
  if (SpeculativeAllocation* const speculative = resolved.get_speculative_state()) {
    if (find_deferring_allocation(op, resolved, pattern) != nullptr) return;
    if (kind != AccessKind::Write) speculative->memory->record_read(*speculative, offsets);
    if (stored_lanes.any()) speculative->memory->record_write(*speculative, offsets, stored_lanes);
  } else if (kind != AccessKind::Read && !resolved.allocation->get_uninitialized_bytes().empty()) {
    ByteSet& uninitialized = resolved.allocation->get_uninitialized_bytes();
    pattern.for_each_span(offsets.first_offset, pattern.lanes,
                          [&](u32 offset, u32 bytes) { uninitialized.erase(offset, bytes); });
  }
}

/// Adds the cost of a shared or global access to the counters, and sends an AccessEvent to its
/// observers.
inline void count_and_emit_access(Execution& execution, const Op& op,
                                  const ResolvedAddress& resolved, AccessPattern& pattern,
                                  LaneMask stored_lanes) {
  const bool is_shared = resolved.space == ptx::Space::Shared;
  const BankLayout bank_layout = execution.get_launch().bank_layout;
  if (const AccessPattern::CostKey key = make_cost_key(op, resolved, bank_layout);
      key != pattern.cost_key)
    pattern.compute_cost(key, resolved.offset, bank_layout);

  if (ExecutionCounters& counters = execution.get_counters(); op.kind != OpKind::Atomic) {
    (is_shared ? counters.shared_wavefronts : counters.global_sectors) += pattern.cost;
    counters.ideal_shared_wavefronts += is_shared ? pattern.ideal_cost : 0;
  }

  const Subscribers::ObserverList& observers =
      is_shared ? execution.subscribers.shared_accesses : execution.subscribers.global_accesses;
  if (!observers.empty()) {
    AccessEvent event{.actor = execution.make_actor(pattern.lanes),
                      .kind = to_access_kind(op.kind),
                      .space = resolved.space,
                      .ordering = op.ordering,
                      .scope = op.scope,
                      .base = is_shared ? Address{} : resolved.allocation->get_base(),
                      .is_reduction = op.is_reduction || op.is_result_unused,
                      .stored_lanes = stored_lanes,
                      .owner_block = is_shared ? resolved.owner_block->id : BlockId{},
                      .copy_stage = op.copy_stage};
    event.set_offsets(resolved.get_lane_offsets(pattern));
    notify_observers(
        observers, [&](Observer& observer) { observer.on_access(execution.get_machine(), event); });
  }
  if (!is_shared)
    record_global_access(op, to_access_kind(op.kind), resolved, pattern, stored_lanes);
}

/// Sends an access to local memory to its observers.
void emit_local_access(Execution& execution, const Op& op, const ResolvedAddress& resolved,
                       const AccessPattern& pattern);

/// Executes an access by calling `on_valid(resolved, pattern)`, which returns the lanes that
/// stored. Lanes that are only slightly out of bounds go to `on_near_miss`. Nearly always all lanes
/// are valid and in one allocation, and the loop runs once.
template <class AccessCallback, class NearMissCallback>
HandlerResult execute_checked_access(Execution& execution, const Op& op, LaneMask active,
                                     AccessCallback on_valid, NearMissCallback on_near_miss) {
  const u32 size = op.get_access_size();
  for (LaneMask lanes = active; active.any();) {
    const u64 address = get_lane_address(execution, op, lanes.get_first_lane());
    const ResolvedAddress resolved = resolve_address(execution, op.space, address);
    alignas(64) Row<i32> deltas;
    AccessPattern* pattern = compute_deltas(execution, op, lanes, deltas)
                                 ? &update_cached_pattern(execution, deltas, lanes, size)
                                 : nullptr;
    if (pattern != nullptr && is_valid_access(resolved, address, *pattern)) [[likely]] {
      const bool is_observable =
          resolved.space == ptx::Space::Shared || resolved.allocation != nullptr;
      const bool is_store = op.kind == OpKind::Store;
      if (is_observable && is_store)
        count_and_emit_access(execution, op, resolved, *pattern, lanes);
      const LaneMask stored_lanes = on_valid(resolved, *pattern);
      if (is_observable && !is_store)
        count_and_emit_access(execution, op, resolved, *pattern, stored_lanes);
      if (resolved.space == ptx::Space::Local && !execution.subscribers.local_accesses.empty()) {
        emit_local_access(execution, op, resolved, *pattern);
      }
      lanes = active -= lanes;
    } else if (lanes = find_lanes_grouped_with_first(execution, op, lanes, size); lanes.none()) {
      const LaneMask invalid_lanes = report_invalid_access(execution, op, active, size);
      if (execution.get_machine().get_status() != LaunchStatus::Running)
        return HandlerResult::Yield;
      on_near_miss(invalid_lanes);
      lanes = active -= invalid_lanes;
    }
  }
  return HandlerResult::Next;
}

}  // namespace lanewise::sim
