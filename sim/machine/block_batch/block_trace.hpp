#pragma once

#include <vector>

#include "sim/machine/block_batch/access_pattern_pool.hpp"
#include "sim/machine/block_batch/undo_log.hpp"
#include "sim/machine/events.hpp"

namespace lanewise::sim {

/// One warp's memory access. Every lane's address is valid, and all are in one allocation or state
/// space.
struct TraceEntry {
  /// The number of barriers that the block has passed, and of full-mask `__syncwarp`s that the warp
  /// has executed since the last of them.
  struct Epoch {
    u16 barrier_interval = 0;
    u16 syncwarp_phase = 0;

    friend bool operator==(Epoch a, Epoch b) {
      return std::bit_cast<u32>(a) == std::bit_cast<u32>(b);
    }
  };

  Pc pc;
  /// The byte offset of the first active lane.
  u32 first_offset = 0;
  AccessPatternId pattern_id;
  Epoch epoch;
  u8 warp = 0;
  ptx::Space space = ptx::Space::Shared;
  AccessKind kind = AccessKind::Read;
  /// The entry represents an access by any subset of its lanes, possibly empty. See
  /// lane_mask_widening.hpp.
  bool is_widened = false;

  bool matches(Pc other_pc, u32 other_warp, Epoch other_epoch) const {
    return pc == other_pc && warp == other_warp && epoch == other_epoch;
  }
  bool represents_lanes(const AccessPattern& pattern, LaneMask lanes) const {
    return pattern.lanes == lanes || (is_widened && pattern.lanes.contains_all(lanes));
  }
  /// An atomic always stores, since a `cas` that fails aborts speculation.
  LaneMask get_stored_lanes(const AccessPattern& pattern) const {
    return kind == AccessKind::Read ? LaneMask{} : pattern.lanes;
  }
};

/// Trace entries in execution order. A block starts with the entries of the previous block, whose
/// validation is reused for as long as this block makes the same accesses.
struct AccessTrace {
  std::vector<TraceEntry> entries;
  /// The number of entries that the current block has matched or appended.
  u32 cursor = 0;
  /// Whether the entries equal those of the last committed block.
  bool matches_previous = false;
  /// Whether this block's accesses so far differ from those only in their lane masks.
  bool follows_previous = false;

  const TraceEntry* get_next_entry() const { return entries.data() + cursor; }
  const TraceEntry* end() const { return entries.data() + entries.size(); }
  void truncate_at_cursor() {
    entries.resize(cursor);
    matches_previous = follows_previous = false;
  }
};

/// Totals over all of one instruction's accesses to shared memory, or to one allocation.
struct SiteTotal {
  TraceEntry first_entry;
  u32 begin_offset = ~0U;
  /// One past the last byte.
  u32 end_offset = 0;
  /// These three exclude widened entries.
  u64 exact_cost = 0;
  u64 exact_ideal_cost = 0;
  u64 inefficient_count = 0;
  /// The accesses that widened entries represented. Each costs one wavefront.
  u64 widened_count = 0;

  u64 get_cost() const { return exact_cost + widened_count; }
  u64 get_ideal_cost() const { return exact_ideal_cost + widened_count; }
};

/// Equal for blocks whose accesses to an allocation differ only by a constant offset; 0 for none.
using TraceSignature = Id<struct TraceSignatureTag, u64>;

/// A block's accesses to one global or constant allocation.
struct AllocationTrace : AccessTrace {
  Allocation* allocation = nullptr;
  ptx::Space space = ptx::Space::Global;
  /// Added to the offset of each entry. It is a multiple of the sector size, and 0 unless
  /// `matches_previous`.
  i64 shift = 0;
  /// The change of `shift` since the previous block.
  i64 stride = 0;
  /// One row for each deferred reduction; see deferred_atomics.hpp.
  std::vector<Row<u64>> reduction_operands;

  // Valid once the block has finished:

  TraceSignature signature;
  /// Indices into `entries`, in the order of a serial run.
  std::vector<u32> serial_order;
  std::vector<SiteTotal> totals;
  /// The kinds of access that occur.
  bool has_loads = false;
  bool has_stores = false;
  bool has_immediate_atomics = false;
  bool has_deferred_reductions = false;
  /// The accessed byte range, as in SiteTotal. It excludes `shift`.
  u32 begin_offset = 0;
  u32 end_offset = 0;

  bool has_atomics() const { return has_immediate_atomics || has_deferred_reductions; }
  u32 get_offset(const TraceEntry& entry) const {
    return static_cast<u32>(entry.first_offset + shift);
  }
  /// Discards the entries from `cursor` on, and folds `shift` into the offsets of the others.
  void invalidate_cached_trace() {
    truncate_at_cursor();
    if (shift == 0) return;
    for (TraceEntry& entry : entries) entry.first_offset = get_offset(entry);
    shift = 0;
  }
};

/// A conditional branch at which a warp diverges, or that part of a diverged warp executes.
struct BranchRecord {
  Pc pc;
  WarpId warp;
  LaneMask lanes;
  LaneMask taken;
  LaneMask live;
  /// Where the lanes next reconverge with others of their warp.
  Pc reconvergence_pc;

  bool is_divergent() const { return is_divergent_branch(lanes, taken); }
};

/// The memory accesses and divergent branches of a block that a BlockExecutor ran. Checkers receive
/// this instead of the block's events.
struct BlockTrace {
  static constexpr u32 kMaxAllocations = 64;

  BlockId block;
  AccessPatternPool patterns;
  /// Accesses to block-private (shared and local) memory, indexed by barrier interval.
  std::vector<AccessTrace> private_traces;
  std::vector<SiteTotal> shared_totals;
  /// Whether all of `private_traces` equal those of the last committed block.
  bool private_traces_match_previous = false;
  /// Global and constant memory. Some may have no entries.
  std::vector<AllocationTrace> allocation_traces;
  std::vector<BranchRecord> branches;

  // Valid while the block runs:

  Pc pc;
  /// Indexed by warp.
  Row<TraceEntry::Epoch> warp_epochs{};
  UndoLog undo_log;
  /// Whether entries may be widened, and whether any has been.
  bool is_widening_enabled = true;
  bool has_widened_entries = false;
  /// Indexed by Pc: accumulates SiteTotal::widened_count.
  std::vector<u32> widened_counts;
  /// The size of this block's entries and reduction operands.
  std::size_t entry_bytes = 0;
  /// The block did something that only per-warp execution can handle or report.
  bool is_aborted = false;

  std::size_t get_size_bytes() const {
    return entry_bytes + branches.size() * sizeof(BranchRecord) +
           patterns.size() * sizeof(AccessPattern) + undo_log.get_size_bytes();
  }
  template <class Callback>
  void for_each_access_trace(Callback callback) {
    for (AccessTrace& access_trace : private_traces) callback(access_trace);
    for (AccessTrace& access_trace : allocation_traces) callback(access_trace);
  }
  AccessTrace& get_current_private_trace() {
    return private_traces[warp_epochs[0].barrier_interval];
  }
  /// For shared and local memory, and for an allocation without its shift.
  LaneOffsets get_lane_offsets(const TraceEntry& entry) const {
    return {entry.first_offset, patterns[entry.pattern_id]};
  }
  LaneOffsets get_lane_offsets(const AllocationTrace& allocation_trace,
                               const TraceEntry& entry) const {
    return {allocation_trace.get_offset(entry), patterns[entry.pattern_id]};
  }

  /// `allocation_trace` is null for shared and local memory.
  AccessEvent make_access_event(const Program& program, const TraceEntry& entry,
                                const AllocationTrace* allocation_trace) const {
    const AccessPattern& pattern = patterns[entry.pattern_id];
    const Op& op = program.get_op(entry.pc);
    AccessEvent event{
        .actor = {block, {entry.warp}, pattern.lanes, entry.pc, entry.pc},
        .kind = entry.kind,
        .space = entry.space,
        .ordering = op.ordering,
        .scope = op.scope,
        .base = allocation_trace != nullptr ? allocation_trace->allocation->get_base() : Address{},
        .stored_lanes = entry.get_stored_lanes(pattern),
        .owner_block = block};
    event.set_offsets(allocation_trace != nullptr ? get_lane_offsets(*allocation_trace, entry)
                                                  : get_lane_offsets(entry));
    return event;
  }
};

}  // namespace lanewise::sim
