#pragma once

#include <vector>

#include "sim/check/async/copy_hazard.hpp"
#include "sim/check/block_state_pool.hpp"

namespace lanewise::sim {

/// Finds hazards of each `cp.async` that is in Warp::pending_copies. When the issuing thread waits,
/// the copy becomes a write by that thread, and RaceChecker checks later accesses against it.
class PendingCopyTracker {
 public:
  void add_block(const Launch& launch, BlockId block);
  void remove_block(BlockId block) { last_copies_.remove_block(block); }
  void check_access(const CopyHazardReporter& reporter, const Machine& machine,
                    const AccessEvent& event);

 private:
  /// The last copy to one word of shared memory. Copies always cover entire words.
  struct LastCopy {
    Pc site;
    u16 thread_index = 0;
    bool is_in_flight = false;
  };

  BlockStatePool<std::vector<LastCopy>> last_copies_;
};

}  // namespace lanewise::sim
