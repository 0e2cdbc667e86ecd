#include "sim/check/race/access_record.hpp"

#include <random>

#include <doctest/doctest.h>

namespace lanewise::sim {
namespace {

void check_record(const AccessRecord& record, u32 line, const Row<u32>& offsets) {
  Row<u32> bytes_in_word{};
  u32 expected_word_mask = 0;
  bool do_lanes_match = true;
  for (u32 byte = 0; byte < kLineBytes; ++byte) {
    LaneMask expected_lanes;
    for (const u32 lane : record.lanes) {
      if (line * kLineBytes + byte - offsets[lane] < record.size)
        expected_lanes |= LaneMask::from_lane(lane);
    }
    do_lanes_match &= record.get_lanes_touching(byte, 1) == expected_lanes;
    if (expected_lanes.none()) continue;
    ++bytes_in_word[byte / kWordBytes];
    expected_word_mask |= 1U << (byte / kWordBytes);
  }
  CHECK(do_lanes_match);
  CHECK(record.word_mask == expected_word_mask);
  CHECK(get_lanes_at_least(bytes_in_word, kWordBytes)
            .contains_all(LaneMask(record.get_fully_covered_words())));
}

TEST_CASE("access records cover exactly the bytes of the access that they were split from") {
  for (u32 seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const u32 size = 1U << (random() % 5);
    const u32 stride = random() % 7 - 3;
    const u32 scatter = seed % 3 == 0 ? 40 : 1;
    const u32 start = 100 + random() % 64;
    Row<u32> offsets;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      offsets[lane] = (start + lane * stride + random() % scatter) * size;
    }
    const AccessRecord warp_access{.lanes = LaneMask(seed % 2 == 0 ? ~0U : random() | 256),
                                   .size = static_cast<u8>(size)};
    LaneMask covered_lanes;
    split_into_records(warp_access, offsets,
                       stride == 1 && scatter == 1 ? LaneMask() : LaneMask::all(),
                       [&](u32 line, const AccessRecord& record) {
                         covered_lanes = covered_lanes ^ record.lanes;
                         check_record(record, line, offsets);
                       });
    CHECK(covered_lanes == warp_access.lanes);
  }
}

}  // namespace
}  // namespace lanewise::sim
