#pragma once

#include <optional>
#include <vector>

#include "sim/timeline/timeline.hpp"
#include "support/progress_token.hpp"

namespace lanewise::sim {

/// Read and write counts and the last writer of each element of an array, up to `step`.
struct ArrayAccessProfile {
  struct ElementRange {
    ptx::Space space = ptx::Space::Global;
    /// The block that owns the array, if it is in shared memory.
    BlockId block;
    u64 start_address = 0;
    u32 stride_bytes = 4;
    u64 element_count = 0;

    friend bool operator==(const ElementRange&, const ElementRange&) = default;
  };
  struct ElementCounts {
    u32 read_count = 0;
    u32 write_count = 0;
    /// Valid only if `write_count` is nonzero.
    ThreadId last_writer;
  };

  explicit ArrayAccessProfile(ElementRange element_range)
      : range(element_range), elements(element_range.element_count) {}

  /// Replays from `step` to `target_step` and accumulates the accesses. For shared memory,
  /// `range.block` must be resident at `target_step`. After cancellation, `step` is the step that
  /// was reached.
  void advance_to(const CheckpointList& checkpoints, u64 target_step, ProgressToken& token);

  ElementRange range;
  std::vector<ElementCounts> elements;
  u64 step = 0;
};

}  // namespace lanewise::sim
