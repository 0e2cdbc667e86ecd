#include "sim/check/race/vector_clock.hpp"

#include <doctest/doctest.h>

namespace lanewise::sim {
namespace {

TEST_CASE("a vector clock join takes the maximum of each entry and shares structure") {
  VectorClock all_blocks;
  VectorClock first_half;
  for (u32 block = 0; block < 200; ++block) {
    Row<LogicalTime> lane_times{};
    lane_times[block % kWarpSize] = 9;
    all_blocks.join(VectorClock(BlockSerial{block}, 3, WarpId{1}, lane_times));
    if (block == 99) first_half = all_blocks;
  }
  CHECK(all_blocks.get_ordered_lanes(BlockSerial{133}, WarpId{0}, 3) == LaneMask::all());
  CHECK(all_blocks.get_ordered_lanes(BlockSerial{133}, WarpId{0}, 4).none());
  CHECK(all_blocks.get_ordered_lanes(BlockSerial{133}, WarpId{1}, 9) == LaneMask::from_lane(5));
  CHECK(first_half.get_ordered_lanes(BlockSerial{133}, WarpId{0}, 1).none());
  first_half.join(all_blocks);
  CHECK(first_half.is_copy_of(all_blocks));
}

}  // namespace
}  // namespace lanewise::sim
