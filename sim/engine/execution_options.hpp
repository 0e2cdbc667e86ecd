#pragma once

#include "ptx/types.hpp"

namespace lanewise::sim {

/// Options for parallel and block-batched execution. No result depends on them.
struct ExecutionOptions {
  /// 0 for as many as oneTBB allows.
  u32 thread_count = 0;
  /// Less work than this does not justify waking the worker threads.
  u64 min_parallel_steps = u64{1} << 16;
  /// The approximate initial size of one worker task.
  u64 task_steps = u64{1} << 15;
  bool uses_block_batching = true;
  /// Whether the machine must hold the last block after the run, which excludes that block from the
  /// fast paths.
  bool retains_last_block = true;
};

/// The steps of a run that were executed by parallel workers, and by block-batched execution. A
/// step may count as both.
struct FastPathStatistics {
  u64 parallel_steps = 0;
  u64 batched_steps = 0;
};

}  // namespace lanewise::sim
