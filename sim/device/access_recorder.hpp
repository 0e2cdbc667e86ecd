#pragma once

#include <map>
#include <memory>
#include <optional>

#include "sim/device/dependency_wait_tracker.hpp"
#include "sim/device/stream_race_checker.hpp"
#include "sim/engine/forkable_checker.hpp"

namespace lanewise::device {

/// Logs all global memory accesses of one launch, for the StreamRaceChecker.
class AccessRecorder final : public sim::ForkableChecker {
 public:
  /// Both arguments must outlive this object.
  AccessRecorder(const OperationInfo& launch, StreamRaceChecker& race_checker);

  OperationAccesses take_accesses();

  void subscribe(sim::Subscribers& subscribers) override;
  void on_access(const sim::Machine& machine, const sim::AccessEvent& event) override;
  bool can_accept_trace(const sim::Machine& machine, const sim::BlockTrace& trace) override;
  void commit_trace(const sim::Machine& machine, const sim::BlockTrace& trace) override;
  std::unique_ptr<sim::ForkableChecker> fork() const override;
  void join(sim::Checker& fork, u64 start_step) override;

 private:
  struct AllocationState {
    AccessLog log;
    /// See StreamRaceChecker::find_unordered_writes. Looked up at the first store.
    std::optional<const AccessHistory*> unordered_writes;
    /// The last block that was logged in full, with the shift that its offsets include.
    sim::TraceSignature last_signature;
    std::shared_ptr<const SpanList> last_spans;
    u32 last_shift = 0;
  };

  AllocationState& get_state(sim::Address base, u64 allocation_bytes);
  AllocationState& get_state(const sim::Machine& machine, sim::Address base);
  const AccessHistory* find_unordered_writes(const sim::Machine& machine, sim::Address base);
  /// Whether the store may race with a write of another operation.
  bool may_overwrite(const sim::Machine& machine, const sim::AccessEvent& store);
  bool needs_events(const sim::Machine& machine, const sim::BlockTrace& trace,
                    const sim::AllocationTrace& allocation_trace);

  const OperationInfo& launch_;
  StreamRaceChecker& race_checker_;
  /// Set if the launch may overlap the previous kernel of its stream.
  std::optional<DependencyWaitTracker> wait_tracker_;
  std::map<sim::Address, AllocationState> allocations_;
};

}  // namespace lanewise::device
