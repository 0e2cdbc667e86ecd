// The parts of RaceChecker that handle entire blocks: traces from BlockExecutor, and forks.

#include <algorithm>

#include "sim/check/race/race_checker.hpp"

namespace lanewise::sim {
namespace {

bool needs_race_check(const AllocationTrace& allocation_trace) {
  return allocation_trace.space != ptx::Space::Const && !allocation_trace.entries.empty();
}

AccessClasses get_access_classes(const Program& program, const BlockTrace& trace,
                                 const AllocationTrace& allocation_trace) {
  AccessClasses classes;
  for (const SiteTotal& site_total : allocation_trace.totals)
    classes.add(make_warp_access(program, trace, site_total.first_entry, {}));
  return classes;
}

/// Calls `callback(line, record)` for each record, in serial execution order.
template <class Callback>
[[gnu::flatten]] void for_each_record(const Program& program, const BlockTrace& trace,
                                      const AllocationTrace& allocation_trace, BlockSerial block,
                                      Callback callback) {
  for_each_warp_access(
      program, trace, allocation_trace, block,
      [&](const AccessRecord& warp_access, LaneMask run_start_lanes, const LaneOffsets& offsets) {
        split_into_records(warp_access, offsets, run_start_lanes, callback);
      });
}

bool may_race(const Program& program, const BlockTrace& trace,
              const AllocationTrace& allocation_trace, BlockSerial block,
              const ShadowMemory& shadow) {
  bool is_race_possible = false;
  for_each_record(
      program, trace, allocation_trace, block, [&](u32 line, const AccessRecord& current) {
        const ShadowPage* page = shadow.find_page(line);
        is_race_possible |=
            page != nullptr &&
            page->may_race(line % ShadowPage::kLineCount, current, Epochs::make_fully_ordered());
      });
  return is_race_possible;
}

}  // namespace

bool RaceChecker::can_accept_trace(const Machine& machine, const BlockTrace& trace) {
  if (!are_blocks_unordered()) return false;
  // A fork's accesses are checked when it is merged.
  if (deferred_accesses_ != nullptr || !options_.check_global_races) return true;
  const Program& program = machine.get_program();
  footprints_.resize(trace.allocation_traces.size());
  return std::ranges::all_of(trace.allocation_traces, [&](const AllocationTrace& allocation_trace) {
    if (!needs_race_check(allocation_trace)) return true;
    AllocationHistory& history = get_history(machine, allocation_trace.allocation->get_base());
    if (history.remains_conflict_free(get_access_classes(program, trace, allocation_trace)))
      return true;
    AllocationShadow& shadow = history.materialize_shadow(started_blocks_);
    if (BlockFootprint& footprint = footprints_[&allocation_trace - trace.allocation_traces.data()];
        shadow.is_tracking_ownership()) {
      footprint.assign(trace, allocation_trace);
      if (shadow.is_unaccessed(footprint)) return true;
    }
    return !may_race(program, trace, allocation_trace, started_blocks_.get_next_serial(),
                     shadow.materialize_all(started_blocks_));
  });
}

void RaceChecker::commit_trace(const Machine& machine, const BlockTrace& trace) {
  const Program& program = machine.get_program();
  const BlockSerial block = started_blocks_.get_next_serial();
  for (const AllocationTrace& allocation_trace : trace.allocation_traces) {
    if (!options_.check_global_races || !needs_race_check(allocation_trace)) continue;
    const AccessClasses classes = get_access_classes(program, trace, allocation_trace);
    if (deferred_accesses_ != nullptr) {
      deferred_accesses_->add_trace(get_parent().histories_, machine, trace, allocation_trace,
                                    block, classes);
    } else if (AllocationHistory& history =
                   get_history(machine, allocation_trace.allocation->get_base());
               history.is_conflict_free()) {
      history.append_deferred(block, classes, started_blocks_, [&](AccessLog& log) {
        log.add(program, trace, allocation_trace, block);
      });
    } else if (history.get_shadow().is_tracking_ownership()) {
      history.get_shadow().try_acquire_footprint(
          footprints_[&allocation_trace - trace.allocation_traces.data()]);
      history.materialize_shadow(started_blocks_)
          .get_access_log()
          .add(program, trace, allocation_trace, block);
    } else {
      ShadowMemory& shadow =
          history.materialize_shadow(started_blocks_).materialize_all(started_blocks_);
      ShadowWriter writer(started_blocks_);
      for_each_record(
          program, trace, allocation_trace, block,
          [&](u32 line, const AccessRecord& record) { writer.add_record(shadow, line, record); });
      writer.compact_pending_lines();
    }
  }
  started_blocks_.add_exited_blocks(trace.block, 1);
}

std::size_t RaceChecker::count_mergeable_forks(std::span<const RaceChecker* const> forks) {
  std::vector<const DeferredAccesses*> fork_accesses;
  fork_accesses.reserve(forks.size());
  for (const RaceChecker* fork : forks) fork_accesses.push_back(fork->deferred_accesses_);
  return DeferredAccesses::count_conflict_free_prefix(fork_accesses);
}

AccessMerger RaceChecker::begin_merge(const GlobalMemory& memory,
                                      std::span<const RaceChecker* const> forks) {
  std::vector<AccessMerger::ForkAccesses> fork_accesses;
  BlockSerial first_block = started_blocks_.get_next_serial();
  for (const RaceChecker* fork : forks) {
    fork_accesses.push_back({fork->deferred_accesses_, first_block});
    first_block.value += fork->started_blocks_.get_next_serial().value;
  }
  return {memory, histories_, std::move(fork_accesses), started_blocks_};
}

bool RaceChecker::can_join(const Checker& fork) const {
  const auto& fork_checker = static_cast<const RaceChecker&>(fork);
  return fork_checker.are_blocks_unordered() &&
         fork_checker.started_blocks_.have_all_exited_without_release();
}

void RaceChecker::join(Checker& fork, u64 start_step) {
  Checker::join(fork, start_step);
  const StartedBlocks fork_blocks =
      std::exchange(static_cast<RaceChecker&>(fork).started_blocks_, {});
  if (const u32 block_count = fork_blocks.get_next_serial().value; block_count != 0)
    started_blocks_.add_exited_blocks(fork_blocks.get_block_id({}), block_count);
}

}  // namespace lanewise::sim
