#include "sim/device/access_recorder.hpp"

#include <algorithm>
#include <utility>

#include "sim/check/race/stored_value.hpp"

namespace lanewise::device {

AccessRecorder::AccessRecorder(const OperationInfo& launch, StreamRaceChecker& race_checker)
    : launch_(launch), race_checker_(race_checker) {
  if (launch.timestamp.first_overlapped_sequence) wait_tracker_.emplace(*launch.ordering);
}

OperationAccesses AccessRecorder::take_accesses() {
  OperationAccesses accesses;
  for (auto& [base, state] : std::exchange(allocations_, {})) {
    if (!state.log.get_summary().bounds.empty()) accesses.emplace(base, std::move(state.log));
  }
  return accesses;
}

void AccessRecorder::subscribe(sim::Subscribers& subscribers) {
  subscribers.global_accesses.push_back(this);
  if (wait_tracker_) wait_tracker_->subscribe(subscribers);
}

AccessRecorder::AllocationState& AccessRecorder::get_state(sim::Address base,
                                                           u64 allocation_bytes) {
  return allocations_.try_emplace(base, AccessLog(launch_.program.get(), allocation_bytes))
      .first->second;
}

AccessRecorder::AllocationState& AccessRecorder::get_state(const sim::Machine& machine,
                                                           sim::Address base) {
  if (const auto entry = allocations_.find(base); entry != allocations_.end()) return entry->second;
  return get_state(base, machine.get_memory().find_nearest_allocation(base)->size());
}

const AccessHistory* AccessRecorder::find_unordered_writes(const sim::Machine& machine,
                                                           sim::Address base) {
  std::optional<const AccessHistory*>& history = get_state(machine, base).unordered_writes;
  if (!history) history = race_checker_.find_unordered_writes(base, launch_);
  return *history;
}

bool AccessRecorder::may_overwrite(const sim::Machine& machine, const sim::AccessEvent& store) {
  const AccessHistory* history = find_unordered_writes(machine, store.base);
  if (history == nullptr) return false;
  bool overlaps = false;
  store.for_each_span([&](u32 offset, u32 size) {
    overlaps = overlaps || history->has_unordered_write_in_page(launch_, offset) ||
               history->has_unordered_write_in_page(launch_, offset + size - 1);
  });
  return overlaps;
}

void AccessRecorder::on_access(const sim::Machine& machine, const sim::AccessEvent& event) {
  AccessAttributes attributes = launch_.ordering->get_attributes(event);
  attributes.precedes_dependency_wait = wait_tracker_ && !wait_tracker_->has_waited(event.actor);
  AccessLog& log = get_state(machine, event.base).log;
  if (machine.get_program().get_op(event.actor.pc).kind == sim::OpKind::Store &&
      may_overwrite(machine, event)) {
    for (const u32 lane : event.actor.lanes) {
      const u32 offset = event.offsets[lane];
      attributes.is_silent_store =
          sim::is_silent_store(machine, event, lane, offset, event.size_bytes);
      log.get_spans().add_span(event.actor.site, attributes, offset, event.size_bytes);
    }
  } else {
    log.get_spans().add_access(event, attributes);
  }
  log.limit_size();
}

// A trace shows neither the stored values nor which threads have waited for the previous kernel.
bool AccessRecorder::needs_events(const sim::Machine& machine, const sim::BlockTrace& trace,
                                  const sim::AllocationTrace& allocation_trace) {
  const auto may_precede_wait = [&](const sim::SiteTotal& total) {
    return launch_.ordering->may_precede_wait(total.first_entry.pc);
  };
  const auto may_be_silent_store = [&](const sim::TraceEntry& entry) {
    return entry.kind == sim::AccessKind::Write &&
           may_overwrite(machine,
                         trace.make_access_event(machine.get_program(), entry, &allocation_trace));
  };
  if (allocation_trace.entries.empty()) return false;
  const sim::Address base = allocation_trace.allocation->get_base();
  if (wait_tracker_ && race_checker_.has_history(base) &&
      std::ranges::any_of(allocation_trace.totals, may_precede_wait))
    return true;
  return allocation_trace.has_stores && find_unordered_writes(machine, base) != nullptr &&
         std::ranges::any_of(allocation_trace.entries, may_be_silent_store);
}

bool AccessRecorder::can_accept_trace(const sim::Machine& machine, const sim::BlockTrace& trace) {
  return std::ranges::none_of(trace.allocation_traces, [&](const sim::AllocationTrace& accesses) {
    return needs_events(machine, trace, accesses);
  });
}

void AccessRecorder::commit_trace(const sim::Machine& machine, const sim::BlockTrace& trace) {
  for (const sim::AllocationTrace& allocation_trace : trace.allocation_traces) {
    if (allocation_trace.entries.empty()) continue;
    AllocationState& state = get_state(machine, allocation_trace.allocation->get_base());
    const auto shift = static_cast<u32>(allocation_trace.shift);
    if (allocation_trace.signature == sim::TraceSignature{} ||
        allocation_trace.signature != state.last_signature) {
      auto spans = std::make_shared<SpanList>();
      for (const sim::TraceEntry& entry : allocation_trace.entries) {
        const sim::AccessEvent event =
            trace.make_access_event(machine.get_program(), entry, &allocation_trace);
        spans->add_access(event, launch_.ordering->get_attributes(event));
      }
      state.last_signature = allocation_trace.signature;
      state.last_spans = std::move(spans);
      state.last_shift = shift;
    }
    state.log.add_repetition(state.last_spans, shift - state.last_shift);
    state.log.limit_size();
  }
}

std::unique_ptr<sim::ForkableChecker> AccessRecorder::fork() const {
  return std::make_unique<AccessRecorder>(launch_, race_checker_);
}

void AccessRecorder::join(sim::Checker& fork, u64 /*start_step*/) {
  for (auto& [base, state] : static_cast<AccessRecorder&>(fork).allocations_)
    get_state(base, state.log.get_allocation_bytes()).log.append(state.log);
}

}  // namespace lanewise::device
