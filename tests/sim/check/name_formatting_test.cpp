#include "sim/check/name_formatting.hpp"

#include <doctest/doctest.h>

namespace lanewise::sim {
namespace {

TEST_CASE("addresses are formatted as source-level array elements") {
  const ptx::Declaration tile{.name = "tile", .element_size = 4, .extents = {4, 33}};
  const NamedArray array{&tile, 1024, 4 * 33 * 4};
  CHECK(array.format_element(1024 + (3 * 33 + 17) * 4) == "tile[3][17]");
  CHECK(array.format_element(1024 + 4 * 33 * 4) == "tile[4][0]");
  CHECK(array.format_element(1020) == "tile[-1][32]");
  CHECK(array.format_element(1030) == "tile[0][1]+2");

  const ptx::Declaration total{.name = "total", .element_size = 4};
  CHECK(NamedArray{&total, 1024, 4}.format_element(1024) == "total");
  const ptx::Declaration untyped{.name = "blob"};
  CHECK(NamedArray{&untyped, 1024, 64}.format_element(1036) == "blob+12");
}

TEST_CASE("lane masks and thread ids are formatted compactly") {
  CHECK(format_lanes(LaneMask::from_lane_count(16)) == "lanes 0-15");
  CHECK(format_lanes(LaneMask::all()) == "lanes 0-31");
  CHECK(format_lanes(LaneMask::from_lane(31)) == "lane 31");
  CHECK(format_lanes(LaneMask(0x10F)) == "lanes 0-3, 8");
  CHECK(format_lanes(LaneMask(0xAAAA'AAAA)) == "the odd lanes");

  const ThreadId thread{BlockId{5}, WarpId{1}, 3};
  CHECK(format_thread({.block = {64}}, thread) == "thread 35");
  CHECK(format_thread({.grid = {4, 2}, .block = {16, 16}}, thread) ==
        "thread (3, 2) of block (1, 1)");
}

}  // namespace
}  // namespace lanewise::sim
