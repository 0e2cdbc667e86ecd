#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "sim/device/access_history.hpp"
#include "sim/device/context_observer.hpp"
#include "sim/device/device_memory.hpp"

namespace lanewise::device {

/// Detects data races between operations, and between an operation and the host: accesses to the
/// same byte that the operations' vector clocks do not order.
class StreamRaceChecker {
 public:
  /// All arguments must outlive this object. `completed` is what the host has waited for.
  StreamRaceChecker(const StreamClock& completed, const DeviceMemory& memory,
                    ContextObserver& observer, HostEnvironment& host)
      : completed_(completed), memory_(memory), observer_(observer), host_(host) {}

  /// Reports the races of `operation`, and retains its accesses until it is complete.
  void add_operation(const std::shared_ptr<const OperationInfo>& operation,
                     OperationAccesses accesses);
  /// Discards the operations in `clock`, which have just been added to the completed ones.
  void remove_completed(const StreamClock& clock);

  // The workers of a launch may call the next two concurrently.

  /// Whether an incomplete operation has accessed the allocation at `base`.
  bool has_history(sim::Address base) const { return histories_.contains(base); }
  /// Its history with the logs flushed, if it has a write that does not precede `later`; else null.
  const AccessHistory* find_unordered_writes(sim::Address base, const OperationInfo& later);

  /// Reports the races of an access or a free on the host, and returns whether it has any.
  bool check_host_operation(OperationInfo operation, const MemoryAccess& access);
  /// The operations that must have completed if the host sees the flags in `access` set.
  StreamClock find_signaled_operations(const MemoryAccess& access);
  /// How incomplete operations access `range`, which is near the allocation that contains
  /// `pointer`: Write if any writes it, and `std::nullopt` if none accesses it.
  std::optional<sim::AccessKind> find_incomplete_access(const void* pointer, AddressRange range);

 private:
  struct StreamConflict {
    const AccessHistory::Entry* earlier = nullptr;
    AccessSignature later;
    sim::Address address;
  };
  /// An operation's name, and its kernel's source line or the stack of its call.
  using OperationLine = std::tuple<std::string, ptx::Location, HostStack>;
  using LinePair = std::pair<OperationLine, OperationLine>;

  std::vector<StreamConflict> find_conflicts(const OperationInfo& operation,
                                             OperationAccesses& accesses);
  void report_conflicts(const OperationInfo& operation, std::vector<StreamConflict> conflicts);
  /// Calls `callback` for each incomplete access to the part of `range` that is within the
  /// allocation that contains `pointer`.
  void for_each_incomplete_access(
      const void* pointer, AddressRange range,
      const std::function<void(const AccessHistory::Entry&, sim::Address)>& callback);

  const StreamClock& completed_;
  const DeviceMemory& memory_;
  ContextObserver& observer_;
  HostEnvironment& host_;
  /// Keyed by the base address of the allocation.
  std::map<sim::Address, AccessHistory> histories_;
  /// For each stream, its incomplete operations and the allocations that they access, in order.
  std::map<StreamId, std::deque<std::pair<StreamPosition, sim::Address>>> incomplete_accesses_;
  std::mutex flush_mutex_;
  std::set<std::pair<LinePair, sim::Severity>> reported_races_;
};

}  // namespace lanewise::device
