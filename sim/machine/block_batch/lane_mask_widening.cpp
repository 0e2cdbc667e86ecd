#include "sim/machine/block_batch/lane_mask_widening.hpp"

#include <algorithm>
#include <optional>

#include "sim/machine/instructions/checked_access.hpp"

namespace lanewise::sim {
namespace {

/// Searching ahead in a longer trace would be too slow.
constexpr std::size_t kMaxWidenedTraceEntries = 1024;

class LaneMaskWidener {
 public:
  LaneMaskWidener(const Program& program, BankLayout banks, BlockTrace& trace,
                  AccessTrace& access_trace)
      : program_(program), banks_(banks), trace_(trace), access_trace_(access_trace) {}

  const TraceEntry* widen_trace(const TraceEntry& new_entry) {
    if (!is_allowed() || !can_widen(new_entry)) return nullptr;
    const auto next = access_trace_.entries.begin() + access_trace_.cursor;
    auto match = std::find_if(next, access_trace_.entries.end(), [&](const TraceEntry& entry) {
      return entry.matches(new_entry.pc, new_entry.warp, new_entry.epoch) || !can_widen(entry);
    });
    if (match != access_trace_.entries.end() &&
        match->matches(new_entry.pc, new_entry.warp, new_entry.epoch)) {
      const std::optional<TraceEntry> merged = merge_entries(*match, new_entry);
      if (!merged || !can_widen(*merged)) return nullptr;
      *match = *merged;
    } else {
      match = access_trace_.entries.insert(next, new_entry);
    }
    access_trace_.matches_previous = false;
    mark_widened_up_to(match - access_trace_.entries.begin() + 1);
    return &*match;
  }

  void finish_interval() {
    if (is_allowed() && std::all_of(access_trace_.get_next_entry(), access_trace_.end(),
                                    [&](const TraceEntry& entry) { return can_widen(entry); })) {
      mark_widened_up_to(access_trace_.entries.size());
    } else {
      access_trace_.truncate_at_cursor();
    }
  }

 private:
  bool is_allowed() const {
    return trace_.is_widening_enabled && access_trace_.follows_previous &&
           access_trace_.entries.size() < kMaxWidenedTraceEntries;
  }

  bool can_widen(const TraceEntry& entry) const {
    const Op& op = program_.get_op(entry.pc);
    return is_shared_word_access(op) && trace_.patterns[entry.pattern_id].cost == 1;
  }

  void mark_widened_up_to(std::size_t end) {
    for (; access_trace_.cursor < end; ++access_trace_.cursor)
      access_trace_.matches_previous &=
          std::exchange(access_trace_.entries[access_trace_.cursor].is_widened, true);
    trace_.has_widened_entries = true;
  }

  /// Returns the union of two entries, or nullopt if some lane has a different address in each.
  std::optional<TraceEntry> merge_entries(TraceEntry cached, const TraceEntry& new_entry) {
    const LaneOffsets old = trace_.get_lane_offsets(cached);
    const LaneOffsets added = trace_.get_lane_offsets(new_entry);
    const LaneMask lanes = old.pattern.lanes | added.pattern.lanes;
    Row<u32> addresses{};
    for (const u32 lane : lanes) {
      addresses[lane] = old.pattern.lanes.contains(lane) ? old[lane] : added[lane];
      if (added.pattern.lanes.contains(lane) && added[lane] != addresses[lane]) return std::nullopt;
    }
    alignas(64) Row<i32> deltas;
    compute_deltas(addresses, lanes, deltas);
    cached.first_offset = addresses[lanes.get_first_lane()];
    const ResolvedAddress resolved{.space = ptx::Space::Shared, .offset = cached.first_offset};
    cached.pattern_id = trace_.patterns.find_or_add(
        deltas, lanes, sizeof(u32), make_cost_key(program_.get_op(cached.pc), resolved, banks_),
        cached.first_offset, banks_);
    return cached;
  }

  const Program& program_;
  BankLayout banks_;
  BlockTrace& trace_;
  AccessTrace& access_trace_;
};

}  // namespace

const TraceEntry* widen_trace(const Program& program, BankLayout banks, BlockTrace& trace,
                              AccessTrace& access_trace, const TraceEntry& new_entry) {
  return LaneMaskWidener(program, banks, trace, access_trace).widen_trace(new_entry);
}

void finish_barrier_interval(const Program& program, BankLayout banks, BlockTrace& trace,
                             AccessTrace& access_trace) {
  if (access_trace.get_next_entry() != access_trace.end())
    LaneMaskWidener(program, banks, trace, access_trace).finish_interval();
}

}  // namespace lanewise::sim
