#include "sim/machine/block_batch/conflict_detector.hpp"

#include <algorithm>

#include "sim/machine/memory/access_conflict.hpp"

namespace lanewise::sim {
namespace {

// An owner tag is the generation plus one of: a thread index; kCommutingTag and a commuting class
// of atomics; or kOrderedTag, an access size and a warp index.
constexpr u32 kCommutingTag = 0x400;
constexpr u32 kOrderedTag = 0x800;
constexpr u32 kTagsPerGeneration = 0x1000;
constexpr u32 kLaneIndexMask = kWarpSize - 1;

constexpr u32 kLineBytes = 128;

bool is_atomic(const TraceEntry* entry) { return entry->kind == AccessKind::Atomic; }
bool is_thread_tag(u32 tag) { return (tag & (kCommutingTag | kOrderedTag)) == 0; }

/// Calls `predicate` with each run of consecutive entries that have the same key. Returns false as
/// soon as it does.
template <class GetKey, class Predicate>
bool check_each_group(std::span<const TraceEntry*> entries, GetKey get_key, Predicate predicate) {
  for (auto first = entries.begin(); first != entries.end();) {
    const auto last = std::find_if(first, entries.end(), [&](const TraceEntry* entry) {
      return get_key(entry) != get_key(*first);
    });
    if (!predicate(std::span(first, last))) return false;
    first = last;
  }
  return true;
}

}  // namespace

bool ConflictDetector::is_conflict_free(const BlockTrace& trace, const AccessTrace& access_trace) {
  selected_entries_.clear();
  for (const TraceEntry& entry : access_trace.entries) {
    if (entry.space != ptx::Space::Local) selected_entries_.push_back(&entry);
  }
  const auto get_interval = [](const TraceEntry* entry) { return entry->epoch.barrier_interval; };
  const auto get_phase = [](const TraceEntry* entry) { return entry->epoch.syncwarp_phase; };
  const auto are_threads_disjoint = [&](EntrySpan entries) {
    return are_owners_disjoint(trace, entries, OwnerGranularity::ThreadOrAtomics) ||
           (std::ranges::any_of(entries, is_atomic) &&
            are_owners_disjoint(trace, entries, OwnerGranularity::Thread));
  };
  return check_each_group(selected_entries_, get_interval,
                          [&](std::span<const TraceEntry*> entries) {
                            if (std::ranges::all_of(entries, [&](const TraceEntry* entry) {
                                  return get_phase(entry) == get_phase(entries[0]);
                                }))
                              return are_threads_disjoint(entries);
                            if (!are_owners_disjoint(trace, entries, OwnerGranularity::Warp))
                              return false;
                            if (!std::ranges::is_sorted(entries, {}, get_phase))
                              std::ranges::stable_sort(entries, {}, get_phase);
                            return check_each_group(entries, get_phase, are_threads_disjoint);
                          });
}

bool ConflictDetector::are_owners_disjoint(const BlockTrace& trace, EntrySpan entries,
                                           OwnerGranularity granularity) {
  u32 size_bits = 0;
  bool has_write = false;
  const u32 commuting_class = program_.get_op(entries.front()->pc).commuting_class;
  bool all_commute = commuting_class != 0;
  for (const TraceEntry* entry : entries) {
    size_bits |= trace.patterns[entry->pattern_id].size_bytes;
    has_write |= is_write(entry->kind);
    all_commute = all_commute && program_.get_op(entry->pc).is_result_unused &&
                  program_.get_op(entry->pc).commuting_class == commuting_class;
  }
  if (!has_write || all_commute) return true;
  cell_shift_ = std::countr_zero(size_bits);
  generation_ += kTagsPerGeneration;
  if (generation_ == 0) {
    shadow_cells_.clear();
    generation_ = kTagsPerGeneration;
  }
  if (entries.front()->space != ptx::Space::Shared) {
    line_indices_.clear();
  } else if (shadow_cells_.size() <= shared_end_ >> cell_shift_) {
    shadow_cells_.resize((shared_end_ >> cell_shift_) + 1);
  }
  return CpuDispatch<check_owner_tags>::get_function(program_.cpu_level)(*this, trace, entries,
                                                                         granularity);
}

u32 ConflictDetector::make_owner_tag(const TraceEntry& entry, const AccessPattern& pattern,
                                     OwnerGranularity granularity) const {
  if (granularity != OwnerGranularity::ThreadOrAtomics || !is_atomic(&entry))
    return generation_ | entry.warp * kWarpSize;
  const u32 commuting_class = program_.get_op(entry.pc).commuting_class;
  if (program_.get_op(entry.pc).is_result_unused && commuting_class != 0)
    return generation_ | kCommutingTag | commuting_class;
  return generation_ | kOrderedTag | pattern.size_bytes * kWarpSize | entry.warp;
}

/// Calls `callback(cell, lane)` for each shadow cell of an access. In global memory, lines that
/// have no cells are skipped unless `AllocatesCells`.
template <bool AllocatesCells, class Callback>
void ConflictDetector::for_each_cell(const TraceEntry& entry, const AccessPattern& pattern,
                                     Callback callback) {
  const u32 shift = cell_shift_;
  const u32 lane_shift = std::countr_zero(pattern.size_bytes) - shift;
  const auto visit_run = [&](u32* cells, u32 count, u32 lane, u32 skipped_cells) {
    if (count == kWarpSize && lane_shift == 0) {
      for (u32 index = 0; index < kWarpSize; ++index) callback(cells[index], index);
    } else {
      for (u32 index = 0; index < count; ++index)
        callback(cells[index], lane + ((skipped_cells + index) >> lane_shift));
    }
  };

  if (entry.space == ptx::Space::Shared) {
    u32* const cells = shadow_cells_.data();
    if (lane_shift == 0 && pattern.run_start_lanes.count() > 1) {
      const u32 first = entry.first_offset;
      Row<u32> cell_indices;
      for (u32 lane = 0; lane < kWarpSize; ++lane)
        cell_indices[lane] = (first + pattern.deltas[lane]) >> shift;
      if (pattern.lanes.is_full()) {
#pragma GCC unroll 8
        for (u32 lane = 0; lane < kWarpSize; ++lane) callback(cells[cell_indices[lane]], lane);
      } else {
        for (const u32 lane : pattern.lanes) callback(cells[cell_indices[lane]], lane);
      }
      return;
    }
    for_each_contiguous_run(pattern.lanes, pattern.run_start_lanes, [&](u32 lane, u32 count) {
      visit_run(cells + ((entry.first_offset + pattern.deltas[lane]) >> shift), count << lane_shift,
                lane, 0);
    });
    return;
  }

  const u32 cells_per_line = kLineBytes >> shift;
  for_each_contiguous_run(pattern.lanes, pattern.run_start_lanes, [&](u32 lane, u32 count) {
    const u32 first = (entry.first_offset + pattern.deltas[lane]) >> shift;
    for (u32 visited_cells = 0; visited_cells < count << lane_shift;) {
      const u32 cell_in_line = (first + visited_cells) & (cells_per_line - 1);
      const u32 chunk_cells =
          std::min((count << lane_shift) - visited_cells, cells_per_line - cell_in_line);
      const u32 key = first + visited_cells - cell_in_line;
      const u32 line = AllocatesCells ? line_indices_.find_or_insert(key) : line_indices_.find(key);
      if (AllocatesCells && shadow_cells_.size() < (line + 1) * cells_per_line)
        shadow_cells_.resize(2 * (line + 1) * cells_per_line);
      if (line != DenseIndexMap::kNotFound)
        visit_run(&shadow_cells_[line * cells_per_line + cell_in_line], chunk_cells, lane,
                  visited_cells);
      visited_cells += chunk_cells;
    }
  });
}

// Each write stores its owner tag in its cells, and must not find another owner's. Then each read,
// whether it ran before or after the writes, must not find another owner's either.
bool ConflictDetector::check_owner_tags(ConflictDetector& self, const BlockTrace& trace,
                                        EntrySpan entries, OwnerGranularity granularity) {
  // The xor of two different tags of this generation is 1 to kTagsPerGeneration - 1; with a stale
  // tag it is larger.
  u32 min_difference = ~0U;
  const auto compare_tags = [&](u32 cell, u32 tag) {
    min_difference = std::min(min_difference, (cell ^ tag) - 1);
  };
  const auto get_lane_bits = [&](u32 tag) {
    return granularity != OwnerGranularity::Warp && is_thread_tag(tag) ? kLaneIndexMask : 0;
  };
  u32 written_begin = ~0U;
  u32 written_end = 0;
  for (const TraceEntry* entry : entries) {
    if (!is_write(entry->kind)) continue;
    const AccessPattern& pattern = trace.patterns[entry->pattern_id];
    written_begin = std::min(written_begin, entry->first_offset + pattern.min_delta);
    written_end =
        std::max(written_end, entry->first_offset + pattern.max_delta + pattern.size_bytes);
    const u32 tag = self.make_owner_tag(*entry, pattern, granularity);
    if ((tag & kOrderedTag) != 0) {
      // A serial run executes the warps in ascending order, so a lower warp's tag is no conflict.
      self.for_each_cell<true>(*entry, pattern, [&](u32& cell, u32 /*lane*/) {
        compare_tags(cell < tag && (cell ^ tag) <= kLaneIndexMask ? tag : cell, tag);
        cell = tag;
      });
    } else {
      self.for_each_cell<true>(*entry, pattern,
                               [&, lane_bits = get_lane_bits(tag)](u32& cell, u32 lane) {
                                 compare_tags(cell, tag | (lane & lane_bits));
                                 cell = tag | (lane & lane_bits);
                               });
    }
  }
  for (const TraceEntry* entry : entries) {
    if (is_write(entry->kind)) continue;
    const AccessPattern& pattern = trace.patterns[entry->pattern_id];
    if (entry->first_offset + pattern.min_delta >= written_end ||
        entry->first_offset + pattern.max_delta + pattern.size_bytes <= written_begin)
      continue;
    const u32 tag = self.make_owner_tag(*entry, pattern, granularity);
    self.for_each_cell<false>(*entry, pattern,
                              [&, lane_bits = get_lane_bits(tag)](u32 cell, u32 lane) {
                                compare_tags(cell, tag | (lane & lane_bits));
                              });
  }
  return min_difference >= kTagsPerGeneration - 1;
}

}  // namespace lanewise::sim
