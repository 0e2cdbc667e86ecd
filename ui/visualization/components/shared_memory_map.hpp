#pragma once

#include "ui/visualization/components/scene.hpp"

namespace lanewise::ui {

/// Maps the shared addresses of a block onto the width of `track`.
class SharedAddressAxis {
 public:
  SharedAddressAxis(const sim::Launch& launch, Rect track);

  u64 get_size_bytes() const { return size_bytes_; }
  /// An address past the end of shared memory lies to the right of the track.
  float address_to_x(u64 address) const;
  /// The part of `row` that shows `size_bytes` bytes from `start_address`, at least `min_width`
  /// wide.
  Rect get_range_rect(Rect row, u64 start_address, u64 size_bytes, float min_width = 0) const;

 private:
  Rect track_;
  u64 size_bytes_;
};

/// The number of `extern __shared__` arrays, which all start at the same address.
u32 count_dynamic_shared_arrays(const sim::Launch& launch);

/// Draws a compact address map of shared memory, with the end of the allocation and the step's
/// accesses. Removes the space that it uses from the bottom of `area`.
void draw_shared_memory_map(const Scene& scene, Rect& area);

}  // namespace lanewise::ui
