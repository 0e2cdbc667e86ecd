#include "sim/machine/block_batch/block_executor.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "sim/machine/block_batch/lane_mask_widening.hpp"
#include "sim/machine/instructions/memory_ops.hpp"

namespace lanewise::sim {
namespace {

/// Patterns and allocation traces of earlier blocks are pruned above these counts, so that the
/// trace stays in the CPU cache.
constexpr std::size_t kSparePatternCount = 256;
constexpr std::size_t kMaxCachedAllocationTraces = 16;

/// Signatures are unique in the process, because checkers outlive block executors.
TraceSignature make_trace_signature() {
  static std::atomic<u64> last_signature = 0;
  return {++last_signature};
}

// Between two barriers, a serial run executes each warp to completion, so each barrier interval is
// sorted by warp (a stable counting sort).
void compute_serial_order(AllocationTrace& allocation_trace, std::size_t warp_count) {
  const std::vector<TraceEntry>& entries = allocation_trace.entries;
  allocation_trace.serial_order.resize(entries.size());
  for (u32 first = 0, last = 0; first < entries.size(); first = last) {
    std::array<u32, kWarpSize + 1> next_positions{first};
    for (; last < entries.size() &&
           entries[last].epoch.barrier_interval == entries[first].epoch.barrier_interval;
         ++last)
      ++next_positions[entries[last].warp + 1];
    std::partial_sum(next_positions.begin(),
                     next_positions.begin() + static_cast<std::ptrdiff_t>(warp_count),
                     next_positions.begin());
    for (u32 index = first; index < last; ++index)
      allocation_trace.serial_order[next_positions[entries[index].warp]++] = index;
  }
}

}  // namespace

Block BlockExecutor::make_block(const Machine& machine) {
  Block block;
  machine.initialize_block(block, {});
  return block;
}

BlockExecutor::BlockExecutor(Machine& machine, bool records_branches)
    : machine_(machine),
      block_(make_block(machine)),
      trace_{.private_traces = {AccessTrace{}},
             .widened_counts = std::vector<u32>(machine.get_program().ops.size())},
      interpreter_(machine, block_, trace_, records_branches),
      conflict_detector_(machine.get_program(), machine.get_launch().get_shared_end()),
      total_index_by_pc_(machine.get_program().ops.size()) {}

void BlockExecutor::remove_unused_patterns() {
  AccessPatternPool used_patterns;
  std::vector<std::optional<AccessPatternId>> new_ids(trace_.patterns.size());
  const auto remap_pattern = [&](TraceEntry& entry) {
    std::optional<AccessPatternId>& id = new_ids[entry.pattern_id.value];
    if (!id) id = used_patterns.add(trace_.patterns[entry.pattern_id]);
    entry.pattern_id = *id;
  };
  trace_.for_each_access_trace([&](AccessTrace& access_trace) {
    std::ranges::for_each(access_trace.entries, remap_pattern);
  });
  for (SiteTotal& site : trace_.shared_totals) remap_pattern(site.first_entry);
  for (AllocationTrace& allocation_trace : trace_.allocation_traces) {
    for (SiteTotal& site : allocation_trace.totals) remap_pattern(site.first_entry);
  }
  trace_.patterns.assign(used_patterns);
  max_pattern_count_ = 4 * trace_.patterns.size() + kSparePatternCount;
}

void BlockExecutor::begin_block() {
  trace_.block = block_.id = {machine_.get_started_block_count()};
  block_.coordinates = machine_.get_launch().grid.to_coordinates(block_.id.value);
  std::ranges::fill(block_.shared_memory, std::byte{0});
  if (const DecodedFunction& kernel = machine_.get_program().functions.front();
      kernel.reads_uninitialized_register || kernel.frame_size.local != 0 ||
      machine_.get_program().functions.size() > 1) {
    for (Warp& warp : block_.warps) warp.reset_frames(kernel.frame_size);
  }

  if (trace_.allocation_traces.size() > kMaxCachedAllocationTraces)
    std::erase_if(trace_.allocation_traces, [](const AllocationTrace& allocation_trace) {
      return allocation_trace.entries.empty();
    });
  if (trace_.patterns.size() > std::max(max_pattern_count_, kSparePatternCount))
    remove_unused_patterns();
  trace_.for_each_access_trace([](AccessTrace& access_trace) {
    access_trace.cursor = 0;
    access_trace.follows_previous = access_trace.matches_previous;
  });
  for (AllocationTrace& allocation_trace : trace_.allocation_traces)
    allocation_trace.reduction_operands.clear();
  trace_.branches.clear();
  trace_.warp_epochs = {};
  trace_.undo_log.clear();
  trace_.entry_bytes = 0;
  trace_.is_aborted = false;
  counters_ = {};
}

bool BlockExecutor::run(BlockStepLimits limits) {
  while (true) {
    begin_block();
    const BlockInterpreter::Outcome outcome = interpreter_.run(limits, counters_);
    if (outcome == BlockInterpreter::Outcome::Finished) return true;
    roll_back_block();
    if (outcome == BlockInterpreter::Outcome::Aborted) return false;
  }
}

bool BlockExecutor::validate_no_conflicts() {
  return validate_private_accesses() && validate_global_accesses();
}

bool BlockExecutor::validate_private_accesses() {
  trace_.private_traces_match_previous = are_shared_totals_valid_;
  for (AccessTrace& access_trace : trace_.private_traces) {
    finish_barrier_interval(machine_.get_program(), machine_.get_launch().bank_layout, trace_,
                            access_trace);
    if (access_trace.matches_previous) continue;
    trace_.private_traces_match_previous = are_shared_totals_valid_ = false;
    if (!conflict_detector_.is_conflict_free(trace_, access_trace)) return false;
  }
  if (!trace_.private_traces_match_previous)
    compute_site_totals(trace_.private_traces, trace_.shared_totals);
  for (SiteTotal& site : trace_.shared_totals)
    site.widened_count = std::exchange(trace_.widened_counts[site.first_entry.pc.value], 0);
  return true;
}

bool BlockExecutor::validate_global_accesses() {
  for (AllocationTrace& allocation_trace : trace_.allocation_traces) {
    if (allocation_trace.get_next_entry() != allocation_trace.end())
      allocation_trace.invalidate_cached_trace();
    if (allocation_trace.matches_previous) {
      if (allocation_trace.signature == TraceSignature{})
        allocation_trace.signature = make_trace_signature();
      continue;
    }
    summarize_accesses(allocation_trace);
    const bool has_immediate_writes =
        allocation_trace.has_stores || allocation_trace.has_immediate_atomics;
    // Reductions are deferred, so their allocation must have no other kind or size of access.
    const auto get_site_access_size = [&](const SiteTotal& site) {
      return trace_.patterns[site.first_entry.pattern_id].size_bytes;
    };
    if (allocation_trace.has_deferred_reductions &&
        (allocation_trace.has_loads || has_immediate_writes ||
         std::ranges::any_of(allocation_trace.totals, [&](const SiteTotal& site) {
           return get_site_access_size(site) !=
                  get_site_access_size(allocation_trace.totals.front());
         })))
      return false;
    if (has_immediate_writes && !conflict_detector_.is_conflict_free(trace_, allocation_trace))
      return false;
  }
  return true;
}

void BlockExecutor::summarize_accesses(AllocationTrace& allocation_trace) {
  allocation_trace.signature = {};
  compute_serial_order(allocation_trace, block_.warps.size());
  compute_site_totals({static_cast<const AccessTrace*>(&allocation_trace), 1},
                      allocation_trace.totals);
  allocation_trace.has_loads = allocation_trace.has_stores = false;
  allocation_trace.has_immediate_atomics = allocation_trace.has_deferred_reductions = false;
  allocation_trace.begin_offset = ~0U;
  allocation_trace.end_offset = 0;
  for (const SiteTotal& site : allocation_trace.totals) {
    const TraceEntry& entry = site.first_entry;
    const bool is_deferred = is_deferrable_atomic(machine_.get_program().get_op(entry.pc));
    allocation_trace.has_loads |= entry.kind == AccessKind::Read;
    allocation_trace.has_stores |= entry.kind == AccessKind::Write;
    allocation_trace.has_immediate_atomics |= entry.kind == AccessKind::Atomic && !is_deferred;
    allocation_trace.has_deferred_reductions |= is_deferred;
    allocation_trace.begin_offset = std::min(allocation_trace.begin_offset, site.begin_offset);
    allocation_trace.end_offset = std::max(allocation_trace.end_offset, site.end_offset);
  }
}

void BlockExecutor::compute_site_totals(std::span<const AccessTrace> access_traces,
                                        std::vector<SiteTotal>& totals) {
  totals.clear();
  for (const AccessTrace& access_trace : access_traces) {
    for (const TraceEntry& entry : access_trace.entries) {
      if (entry.space == ptx::Space::Local) continue;
      u32& total_index = total_index_by_pc_[entry.pc.value];
      if (total_index == 0) {
        totals.push_back({entry});
        total_index = static_cast<u32>(totals.size());
      }
      SiteTotal& site = totals[total_index - 1];
      const LaneOffsets offsets = trace_.get_lane_offsets(entry);
      const AccessPattern& pattern = offsets.pattern;
      site.begin_offset = std::min(site.begin_offset, offsets.get_min());
      site.end_offset = std::max(site.end_offset, offsets.get_end());
      if (entry.is_widened) continue;
      site.exact_cost += pattern.cost;
      site.exact_ideal_cost += pattern.ideal_cost;
      site.inefficient_count += pattern.is_inefficient ? 1 : 0;
    }
  }
  for (const SiteTotal& site : totals) total_index_by_pc_[site.first_entry.pc.value] = 0;
}

void BlockExecutor::commit_block() {
  for (const SiteTotal& site : trace_.shared_totals) {
    counters_.shared_wavefronts += site.get_cost();
    counters_.ideal_shared_wavefronts += site.get_ideal_cost();
  }
  for (const AllocationTrace& allocation_trace : trace_.allocation_traces) {
    for (const SiteTotal& site : allocation_trace.totals)
      counters_.global_sectors += site.get_cost();
    commit_accesses(allocation_trace);
  }
  machine_.record_finished_blocks(block_.id.value + 1, counters_);
  trace_.for_each_access_trace(
      [](AccessTrace& access_trace) { access_trace.matches_previous = true; });
  are_shared_totals_valid_ = true;
}

void BlockExecutor::commit_accesses(const AllocationTrace& allocation_trace) {
  const bool has_write = allocation_trace.has_stores || allocation_trace.has_atomics();
  if (SpeculativeAllocation* speculative = allocation_trace.allocation->get_speculative_state()) {
    speculative->is_read |= allocation_trace.has_loads;
    if (!has_write && !speculative->tracks_reads) return;
  } else if (!allocation_trace.has_deferred_reductions &&
             (!has_write || allocation_trace.allocation->get_uninitialized_bytes().empty())) {
    return;
  }
  for (const u32 index : allocation_trace.serial_order) {
    const TraceEntry& entry = allocation_trace.entries[index];
    const AccessPattern& pattern = trace_.patterns[entry.pattern_id];
    const ResolvedAddress address = make_resolved_address(
        *allocation_trace.allocation, allocation_trace.space, allocation_trace.get_offset(entry));
    const Op& op = machine_.get_program().get_op(entry.pc);
    if (allocation_trace.has_deferred_reductions) {
      execute_unused_result_atomic(interpreter_.get_execution(entry.warp), op, address, pattern,
                                   allocation_trace.reduction_operands[index]);
    }
    record_global_access(op, entry.kind, address, pattern, entry.get_stored_lanes(pattern));
  }
}

void BlockExecutor::roll_back_block() {
  trace_.undo_log.restore();
  if (trace_.has_widened_entries) std::ranges::fill(trace_.widened_counts, 0);
}

void BlockExecutor::set_lane_mask_widening(bool is_enabled) {
  trace_.is_widening_enabled = is_enabled;
  if (is_enabled || !std::exchange(trace_.has_widened_entries, false)) return;
  for (AccessTrace& access_trace : trace_.private_traces) access_trace = {};
}

}  // namespace lanewise::sim
