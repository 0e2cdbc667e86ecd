#pragma once

// Adds one warp's access to a BlockTrace. These functions are inline for the handlers in
// memory_handlers.cpp.

#include "sim/machine/block_batch/lane_mask_widening.hpp"
#include "sim/machine/block_batch/memory_handlers.hpp"
#include "sim/machine/instructions/memory_ops.hpp"

namespace lanewise::sim {

/// A warp's memory access, before it is executed.
struct WarpAccess {
  Execution& execution;
  const Op& op;
  const ResolvedAddress& address;
  const Row<i32>& deltas;
  LaneMask lanes;

  BlockTrace& get_trace() const { return *execution.block_trace; }
  u32 get_warp_index() const { return execution.warp_id.value; }

  /// If the next entry of `access_trace`, offset by `shift`, equals this access, advances the
  /// cursor and returns the entry. Otherwise returns null.
  const TraceEntry* match_next_entry(AccessTrace& access_trace, i64 shift) const {
    const TraceEntry* cached = access_trace.get_next_entry();
    if (cached == access_trace.end() ||
        !cached->matches(get_trace().pc, get_warp_index(),
                         get_trace().warp_epochs[get_warp_index()]) ||
        cached->first_offset + shift != address.offset || cached->space != address.space ||
        cached->kind != to_access_kind(op.kind) ||
        !get_trace().patterns[cached->pattern_id].matches(deltas, lanes, op.get_access_size()))
      return nullptr;
    ++access_trace.cursor;
    return cached;
  }

  /// Fills in `entry`, and returns whether the access is in bounds and aligned.
  bool fill_entry(TraceEntry& entry) const {
    const BankLayout banks = execution.get_launch().bank_layout;
    const bool has_cost = op.kind != OpKind::Atomic && address.space != ptx::Space::Local;
    entry.pattern_id = get_trace().patterns.find_or_add(
        deltas, lanes, op.get_access_size(),
        has_cost ? make_cost_key(op, address, banks) : AccessPattern::CostKey{}, address.offset,
        banks);
    entry.pc = get_trace().pc;
    entry.first_offset = static_cast<u32>(address.offset);
    entry.epoch = get_trace().warp_epochs[get_warp_index()];
    entry.warp = static_cast<u8>(get_warp_index());
    entry.space = address.space;
    entry.kind = to_access_kind(op.kind);
    const u64 base = address.allocation != nullptr ? address.allocation->get_base().value : 0;
    return is_valid_access(address, base + address.offset, get_trace().patterns[entry.pattern_id]);
  }

  /// Replaces the entries from the cursor on with this access. Returns null if the access is
  /// invalid.
  const TraceEntry* append_entry(AccessTrace& access_trace) const {
    access_trace.truncate_at_cursor();
    if (!fill_entry(access_trace.entries.emplace_back())) {
      access_trace.entries.pop_back();
      return nullptr;
    }
    return &access_trace.entries[access_trace.cursor++];
  }
};

/// Returns the entry that represents an access to shared or local memory, or null if the access is
/// invalid.
inline const TraceEntry* trace_private_access(const WarpAccess& access) {
  BlockTrace& trace = access.get_trace();
  AccessTrace& access_trace = trace.get_current_private_trace();
  trace.entry_bytes += sizeof(TraceEntry);
  const TraceEntry* entry = access.match_next_entry(access_trace, 0);
  if (entry == nullptr && access_trace.follows_previous) {
    // A widened entry may be skipped, since it also represents an access by no lanes.
    const u32 saved_cursor = access_trace.cursor;
    while (entry == nullptr && access_trace.get_next_entry() != access_trace.end() &&
           access_trace.get_next_entry()->is_widened) {
      ++access_trace.cursor;
      entry = access.match_next_entry(access_trace, 0);
    }
    if (TraceEntry new_entry; entry == nullptr) {
      access_trace.cursor = saved_cursor;
      if (!access.fill_entry(new_entry)) return nullptr;
      entry = widen_trace(access.execution.program, access.execution.get_launch().bank_layout,
                          trace, access_trace, new_entry);
    }
  }
  if (entry == nullptr) return access.append_entry(access_trace);
  if (entry->is_widened) ++trace.widened_counts[trace.pc.value];
  return entry;
}

[[gnu::noinline]] inline void save_old_bytes_by_line(Execution& execution,
                                                     const ResolvedAddress& address,
                                                     const AccessPattern& pattern) {
  ChunkCursor<true> chunks(address);
  for_each_contiguous_run(pattern.lanes, pattern.run_start_lanes, [&](u32 lane, u32 count) {
    for (u32 saved_bytes = 0; saved_bytes < count * pattern.size_bytes;) {
      const i32 delta = pattern.deltas[lane] + static_cast<i32>(saved_bytes);
      const u32 bytes_to_line_end =
          SpeculativeMemory::kLineBytes - (address.offset + delta) % SpeculativeMemory::kLineBytes;
      const u32 bytes = std::min(count * pattern.size_bytes - saved_bytes, bytes_to_line_end);
      execution.block_trace->undo_log.save(chunks.get_pointer(delta), bytes);
      saved_bytes += bytes;
    }
  });
}

/// Saves the bytes that a store or an atomic is about to overwrite in the undo log.
inline void save_old_bytes(Execution& execution, const ResolvedAddress& address,
                           const AccessPattern& pattern) {
  if (pattern.run_start_lanes.count() != 1 || !is_host_contiguous<true>(address, pattern))
    return save_old_bytes_by_line(execution, address, pattern);
  execution.block_trace->undo_log.save(
      get_allocation_pointer<true>(*address.allocation, static_cast<u32>(address.offset)),
      pattern.lanes.count() * pattern.size_bytes);
}

[[gnu::noinline]] inline AllocationTrace* add_allocation_trace(Execution& execution,
                                                               ptx::Space space, Address address) {
  std::vector<AllocationTrace>& allocation_traces = execution.block_trace->allocation_traces;
  GlobalMemory& memory = execution.get_launch().memory;
  if (!memory.contains_range(address, 1) || allocation_traces.size() == BlockTrace::kMaxAllocations)
    return nullptr;
  return &allocation_traces.emplace_back(
      AllocationTrace{.allocation = memory.find_nearest_allocation(address), .space = space});
}

inline AllocationTrace* find_or_add_allocation_trace(Execution& execution, ptx::Space space,
                                                     Address address) {
  for (AllocationTrace& allocation_trace : execution.block_trace->allocation_traces) {
    if (address.value - allocation_trace.allocation->get_base().value <
        allocation_trace.allocation->size())
      return allocation_trace.space == space ? &allocation_trace : nullptr;
  }
  return add_allocation_trace(execution, space, address);
}

/// Before a block's first access to the allocation: shifts the previous block's entries so that
/// they start at `offset`, if they would all stay in bounds and have the same cost.
inline void rebase_cached_trace(AllocationTrace& allocation_trace, i64 offset) {
  if (allocation_trace.cursor != 0 || !allocation_trace.matches_previous ||
      allocation_trace.entries.empty())
    return;
  const i64 shift = offset - allocation_trace.entries.front().first_offset;
  if (shift == allocation_trace.shift || shift % kSectorBytes != 0 ||
      allocation_trace.begin_offset + shift < 0 ||
      std::cmp_greater(allocation_trace.end_offset + shift, allocation_trace.allocation->size()))
    return;
  allocation_trace.stride = shift - std::exchange(allocation_trace.shift, shift);
}

inline TracedAccess trace_global_access(Execution& execution, const Op& op, ptx::Space space,
                                        u64 address, const Row<i32>& deltas, LaneMask lanes) {
  BlockTrace& trace = *execution.block_trace;
  AllocationTrace* allocation_trace = find_or_add_allocation_trace(execution, space, {address});
  if (allocation_trace == nullptr) return {};
  const ResolvedAddress resolved = make_resolved_address(
      *allocation_trace->allocation, space,
      static_cast<i64>(address - allocation_trace->allocation->get_base().value));
  const WarpAccess access{execution, op, resolved, deltas, lanes};
  rebase_cached_trace(*allocation_trace, resolved.offset);
  const TraceEntry* entry = access.match_next_entry(*allocation_trace, allocation_trace->shift);
  if (entry == nullptr) {
    allocation_trace->invalidate_cached_trace();
    entry = access.append_entry(*allocation_trace);
    if (entry == nullptr) return {};
  }
  const AccessPattern& pattern = trace.patterns[entry->pattern_id];
  trace.entry_bytes += sizeof(TraceEntry);
  if (is_deferrable_atomic(op)) {
    allocation_trace->reduction_operands.push_back(get_atomic_operands(execution.registers, op, 2));
    trace.entry_bytes += sizeof(Row<u64>);
  } else if (op.kind != OpKind::Load) {
    save_old_bytes(execution, resolved, pattern);
  }
  return {&pattern, resolved, is_deferrable_atomic(op)};
}

}  // namespace lanewise::sim
