#include "sim/check/race/deferred_accesses.hpp"

#include <algorithm>
#include <utility>

#include "support/dense_index_map.hpp"

namespace lanewise::sim {

DeferredAccesses::AllocationState& DeferredAccesses::get_allocation_state(
    const AllocationHistoryMap& histories, const GlobalMemory& memory, const Allocation& allocation,
    AccessClasses classes) {
  allocation_states_.resize(memory.get_allocations().size());
  const auto allocation_index = static_cast<u32>(&allocation - memory.get_allocations().data());
  AllocationState& state = allocation_states_[allocation_index];
  if (state.classes.empty()) {
    const auto it = histories.find(allocation.get_base());
    state.history = it != histories.end() ? &it->second : nullptr;
    state.mode = state.history == nullptr || state.history->is_conflict_free() ? Mode::ConflictFree
                 : state.history->get_shadow().is_tracking_ownership()         ? Mode::Owned
                                                                               : Mode::Recorded;
    state.allocation_index = accessed_allocations_.emplace_back(allocation_index);
  }
  state.classes.add(classes);
  return state;
}

[[gnu::flatten]] void DeferredAccesses::add_trace(const AllocationHistoryMap& histories,
                                                  const Machine& machine, const BlockTrace& trace,
                                                  const AllocationTrace& allocation_trace,
                                                  BlockSerial block, AccessClasses classes) {
  AllocationState& state =
      get_allocation_state(histories, machine.get_memory(), *allocation_trace.allocation, classes);
  if (state.mode == Mode::Owned) {
    state.footprint.assign(trace, allocation_trace);
    if (!state.history->get_shadow().try_acquire_footprint(state.footprint))
      switch_to_records(state);
  }
  if (state.mode == Mode::Owned ||
      (state.mode == Mode::ConflictFree && allocation_trace.signature != TraceSignature{}))
    return state.access_log.add(machine.get_program(), trace, allocation_trace, block);
  for_each_warp_access(machine.get_program(), trace, allocation_trace, block,
                       [&](const auto&... access) {
                         add_to_allocation(state, access..., Epochs::make_fully_ordered());
                       });
}

void DeferredAccesses::switch_to_records(AllocationState& state) {
  state.mode = Mode::Recorded;
  state.access_log.drain([&](const auto&... access) {
    add_to_allocation(state, access..., Epochs::make_fully_ordered());
  });
}

void DeferredAccesses::close_logs() {
  for (const u32 allocation_index : accessed_allocations_)
    allocation_states_[allocation_index].access_log.close_open_list();
}

void DeferredAccesses::clear() {
  for (std::vector<ShardEntry>& shard : shards_) shard.clear();
  for (const u32 allocation_index : accessed_allocations_) {
    allocation_states_[allocation_index].classes = {};
    allocation_states_[allocation_index].access_log.clear();
  }
  accessed_allocations_.clear();
  record_count_ = 0;
}

std::size_t DeferredAccesses::get_size_bytes() const {
  std::size_t size_bytes = record_count_ * sizeof(ShardEntry);
  for (const u32 allocation_index : accessed_allocations_)
    size_bytes += allocation_states_[allocation_index].access_log.get_size_bytes();
  return size_bytes;
}

std::size_t DeferredAccesses::count_conflict_free_prefix(
    std::span<const DeferredAccesses* const> forks) {
  std::map<u32, AccessClasses> added_classes;
  for (std::size_t index = 0; index < forks.size(); ++index) {
    for (const u32 allocation_index : forks[index]->accessed_allocations_) {
      const AllocationState& state = forks[index]->allocation_states_[allocation_index];
      if (state.mode != Mode::ConflictFree) continue;
      AccessClasses& classes = added_classes[allocation_index];
      classes.add(state.classes);
      if (state.history == nullptr ? classes.can_race()
                                   : !state.history->remains_conflict_free(classes))
        return index;
    }
  }
  return forks.size();
}

AccessMerger::AccessMerger(const GlobalMemory& memory, AllocationHistoryMap& histories,
                           std::vector<ForkAccesses> forks, const StartedBlocks& blocks)
    : forks_(std::move(forks)),
      blocks_(blocks),
      shadows_(memory.get_allocations().size()),
      undo_logs_(forks_.front().accesses->shards_.size()) {
  for (const ForkAccesses& fork : forks_) {
    for (const u32 allocation_index : fork.accesses->accessed_allocations_) {
      const Allocation& allocation = memory.get_allocations()[allocation_index];
      AllocationHistory& history =
          histories.try_emplace(allocation.get_base(), allocation.size()).first->second;
      logged_histories_[allocation_index] = &history;
      if (fork.accesses->allocation_states_[allocation_index].mode ==
          DeferredAccesses::Mode::Recorded) {
        shadows_[allocation_index] = &history.materialize_shadow(blocks).materialize_all(blocks);
        shadows_[allocation_index]->reserve(allocation.size());
      }
    }
  }
  // If one fork has records for an allocation, they must be compared with the accesses of every
  // fork.
  std::erase_if(logged_histories_,
                [&](const auto& entry) { return shadows_[entry.first] != nullptr; });
  for (const ForkAccesses& fork : forks_) {
    for (const u32 allocation_index : fork.accesses->accessed_allocations_) {
      if (shadows_[allocation_index] != nullptr)
        fork.accesses->switch_to_records(fork.accesses->allocation_states_[allocation_index]);
    }
  }
}

bool AccessMerger::try_merge_shard(u32 shard) {
  DenseIndexMap saved_page_indices;
  ShardUndoLog& undo_log = undo_logs_[shard];
  ShadowWriter writer(blocks_);
  for (const ForkAccesses& fork : forks_) {
    for (DeferredAccesses::ShardEntry entry : fork.accesses->shards_[shard]) {
      ShadowMemory& shadow = *shadows_[entry.allocation_index];
      entry.record.block.value += fork.first_block.value;
      writer.begin_block(entry.record.block);
      const u32 index = entry.line % ShadowPage::kLineCount;
      const ShadowPage& page = shadow.get_writable_page(entry.line);
      if (page.is_untouched(index)) {
        undo_log.first_touched_lines.emplace_back(&shadow, entry.line);
      } else if (page.may_race(index, entry.record, entry.epochs)) {
        return false;
      } else if (saved_page_indices.find_or_insert(u64{entry.allocation_index} << 32U |
                                                   entry.line / ShadowPage::kLineCount) ==
                 undo_log.saved_pages.size()) {
        undo_log.saved_pages.push_back(shadow.save_page(entry.line));
      }
      writer.add_record(shadow, entry.line, entry.record);
    }
  }
  writer.compact_pending_lines();
  return true;
}

void AccessMerger::roll_back() {
  for (const ShardUndoLog& undo_log : undo_logs_) {
    for (const ShadowMemory::SavedPage& page : undo_log.saved_pages) page.restore();
    for (const auto& [shadow, line] : undo_log.first_touched_lines)
      shadow->get_writable_page(line).clear_line(line % ShadowPage::kLineCount);
  }
}

void AccessMerger::merge_logged_allocation(std::size_t index) {
  const auto [allocation_index, history] =
      *std::next(logged_histories_.begin(), static_cast<std::ptrdiff_t>(index));
  for (const ForkAccesses& fork : forks_) {
    if (fork.accesses->allocation_states_.empty()) continue;
    DeferredAccesses::AllocationState& state = fork.accesses->allocation_states_[allocation_index];
    if (state.classes.empty()) continue;
    const auto append = [&](AccessLog& log) { log.append(state.access_log, fork.first_block); };
    if (state.mode == DeferredAccesses::Mode::ConflictFree) {
      history->append_deferred(fork.first_block, state.classes, blocks_, append);
    } else {
      append(history->materialize_shadow(blocks_).get_access_log());
    }
  }
}

}  // namespace lanewise::sim
