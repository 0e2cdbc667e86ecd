#pragma once

#include "sim/check/async/group_wait_history.hpp"
#include "sim/check/finding_log.hpp"
#include "sim/machine/async_completion.hpp"

namespace lanewise::sim {

/// The source or the destination of an asynchronous copy, with the site and thread that issued it.
struct CopyEndpoint {
  Pc site;
  ThreadId thread;
  bool is_source = false;

  friend bool operator==(const CopyEndpoint&, const CopyEndpoint&) = default;
};

/// An access by `lane` to `address`, which belongs to a copy that is in flight.
struct CopyHazard {
  u32 lane = 0;
  u64 address = 0;
  CopyEndpoint copy;
  AsyncCompletion completion = AsyncCompletion::CopyGroup;
  /// For a group: how many groups the issuing thread has committed since it issued the copy.
  u64 commit_count = 0;
  /// For an mbarrier: its shared address.
  u32 mbarrier_address = 0;
};

/// Adds hazards to `log`. A finding's locations are the copy, the wait whose count is too large if
/// there is one, and the access.
struct CopyHazardReporter {
  FindingLog& log;
  const GroupWaitHistory& wait_history;

  void report_hazard(const Machine& machine, const AccessEvent& event,
                     const CopyHazard& hazard) const;
};

/// Returns the wait whose count is too large, if `finding` is a hazard that has one, or null.
const FindingLocation* find_faulty_wait(const Finding& finding);

}  // namespace lanewise::sim
