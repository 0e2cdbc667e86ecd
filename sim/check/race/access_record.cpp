#include "sim/check/race/access_record.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace lanewise::sim {

LaneMask AccessRecord::get_lanes_touching(u32 first_byte, u32 byte_count) const {
  // A lane touches the range if `lane * stride` lies within these bounds.
  i32 low = static_cast<i32>(first_byte) - size + 1 - base_offset;
  i32 high = static_cast<i32>(first_byte + byte_count) - 1 - base_offset;
  if (stride == 0) return low <= 0 && high >= 0 ? lanes : LaneMask();
  if (stride < 0) low = -std::exchange(high, -low);
  if (high < 0) return {};
  const auto abs_stride = static_cast<u32>(std::abs(stride));
  const auto divide_by_stride = [&](u32 bytes) {
    return abs_stride == size ? bytes >> std::countr_zero(abs_stride) : bytes / abs_stride;
  };
  return (lanes & LaneMask::from_lane_count(divide_by_stride(high) + 1)) -
         LaneMask::from_lane_count(divide_by_stride(std::max(low, 0) + abs_stride - 1));
}

u32 AccessRecord::get_fully_covered_words() const {
  if (size >= kWordBytes) return word_mask;
  const u32 lane_span = lanes.get_last_lane() - lanes.get_first_lane() + 1;
  if (!std::cmp_equal(stride, size) || lane_span != lanes.count()) return 0;
  const u32 start =
      (get_lane_offset(lanes.get_first_lane()) + kWordBytes - 1) / kWordBytes * kWordBytes;
  const u32 end = (get_lane_offset(lanes.get_last_lane()) + size) / kWordBytes * kWordBytes;
  return start < end ? make_word_mask(start, end - start) : 0;
}

}  // namespace lanewise::sim
