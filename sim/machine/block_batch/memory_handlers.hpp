#pragma once

// The load, store and atomic handlers of block-batched execution.

#include "sim/machine/block_batch/block_trace.hpp"
#include "sim/machine/instructions/address_resolution.hpp"

namespace lanewise::sim {

/// The fastest handler for a load, a store or an atomic.
BlockEffectHandler select_block_access_handler(const Op& op, CpuLevel cpu_level);

struct TracedAccess {
  /// Null for an access that is invalid or spans two allocations, which aborts speculation.
  const AccessPattern* pattern = nullptr;
  ResolvedAddress address;
  /// A reduction in global memory, which takes effect at the end of the block.
  bool is_deferred = false;
};

/// Adds a warp's access to the trace. The caller must then execute it.
TracedAccess trace_access(Execution& execution, const Op& op, LaneMask lanes);

/// Adds an entry for the first byte of the call frame that a warp has just switched to: a Write for
/// a call, and a Read for its return.
void trace_frame_access(Execution& execution, OpKind kind, LaneMask lanes);

}  // namespace lanewise::sim
