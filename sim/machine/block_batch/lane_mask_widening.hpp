#pragma once

// Where the lanes that access shared memory depend on data, as in a sorting network, no two blocks
// have the same trace. Such an entry is widened to the union of all lane masks that it has had: a
// proof for the union holds for any subset. Only word accesses that cost one wavefront are widened,
// since any subset of their lanes then has the same cost.

#include "sim/machine/block_batch/block_trace.hpp"

namespace lanewise::sim {

/// Widens or inserts an entry at or after the cursor of `access_trace` so that it covers
/// `new_entry`, and returns it. Returns null if widening is not possible.
const TraceEntry* widen_trace(const Program& program, BankLayout banks, BlockTrace& trace,
                              AccessTrace& access_trace, const TraceEntry& new_entry);

/// Widens or discards the cached entries that the block did not reach.
void finish_barrier_interval(const Program& program, BankLayout banks, BlockTrace& trace,
                             AccessTrace& access_trace);

}  // namespace lanewise::sim
