#pragma once

#include "sim/machine/block_batch/block_trace.hpp"
#include "sim/machine/launch.hpp"

namespace lanewise::sim {

/// Whether the block of `trace`, which is not yet committed, read an uninitialized byte.
bool reads_uninit_memory(const Launch& launch, const BlockTrace& trace);

}  // namespace lanewise::sim
