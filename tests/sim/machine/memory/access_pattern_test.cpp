#include <random>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/helpers/test_kernel.hpp"

namespace lanewise::test {
namespace {

using sim::kWarpSize;
using sim::LaneMask;

/// The buffer spans two pages of global memory, so that some accesses cross the page boundary.
constexpr u32 kBufferBytes = 80 * 1024;
constexpr u32 kBaseOffset = 63 * 1024;

/// A warp loads from one random set of offsets and stores the values at another.
struct RandomCopyCase {
  bool is_shared = false;
  bool has_narrow_addresses = false;
  u32 element_bytes = 4;
  u32 vector_width = 1;
  LaneMask lanes;
  std::array<sim::Row<u32>, 2> offsets{};

  explicit RandomCopyCase(u32 seed) {
    std::mt19937 random(seed);
    const auto pick_one_of = [&](std::initializer_list<u32> choices) {
      return choices.begin()[random() % choices.size()];
    };
    is_shared = pick_one_of({0, 1}) == 1;
    has_narrow_addresses = is_shared && pick_one_of({0, 1, 1}) == 1;
    element_bytes = pick_one_of({1, 2, 4, 4, 4, 8});
    vector_width = pick_one_of({1, 1, 1, 2, element_bytes == 8 ? 2U : 4U});
    lanes = LaneMask(
        pick_one_of({~0U, ~0U, ~0U, 0xFFFFU, 0x0FF0U, 1, static_cast<u32>(random()) | 1U}));
    for (sim::Row<u32>& row : offsets) {
      const u32 run_length = pick_one_of({1, 4, 8, 16, 32});
      const u32 lane_stride = pick_one_of({0, 1, 1, 2});
      const u32 run_stride = pick_one_of({0, 1, run_length, 17, 32});
      const u32 lane_xor = pick_one_of({0, 0, 0, 1, 31});
      const u32 start = kBaseOffset / get_access_bytes() + random() % (1024 / get_access_bytes());
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        row[lane] = get_access_bytes() * (start + (lane ^ lane_xor) % run_length * lane_stride +
                                          (lane ^ lane_xor) / run_length * run_stride);
      }
    }
  }

  u32 get_access_bytes() const { return element_bytes * vector_width; }

  std::string generate_ptx() const {
    const std::string type =
        fmt::format("{}{}.u{}", is_shared ? "shared" : "global",
                    vector_width == 1 ? "" : fmt::format(".v{}", vector_width), 8 * element_bytes);
    const char* values = vector_width == 1   ? "%v0"
                         : vector_width == 2 ? "{%v0, %v1}"
                                             : "{%v0, %v1, %v2, %v3}";
    return fmt::format(R"(.extern .shared .align 16 .b8 s[];
.visible .entry k(.param .u64 data, .param .u64 offsets) {{
.reg .pred %p; .reg .b32 %l, %m; .reg .b64 %g, %o, %from, %to; .reg .b32 %from32, %to32; .reg .b{0} %v<4>;
ld.param.u64 %g, [data]; ld.param.u64 %o, [offsets]; {1}
mov.u32 %l, %laneid; mad.wide.u32 %o, %l, 4, %o;
ld.global.u32 %from, [%o]; ld.global.u32 %to, [%o+128]; add.u64 %from, %from, %g; add.u64 %to, %to, %g;
shr.u32 %m, {2}, %l; and.b32 %m, %m, 1; setp.ne.u32 %p, %m, 0;
cvt.u32.u64 %from32, %from; cvt.u32.u64 %to32, %to;
@%p ld.{3} {4}, [%from{5}]; @%p st.{3} [%to{5}], {4}; ret; }})",
                       element_bytes == 8 ? 64 : 32, is_shared ? "mov.u64 %g, s;" : "",
                       lanes.get_bits(), type, values, has_narrow_addresses ? "32" : "");
  }
};

TEST_CASE("random access patterns match a per-lane reference copy and the cost model") {
  const std::vector<u8> initial =
      generate_vector(kBufferBytes, [](int i) { return static_cast<u8>(i * 7 + i / 251); });
  for (u32 seed = 0; seed < 800; ++seed) {
    INFO("seed ", seed);
    const RandomCopyCase test_case(seed);
    std::vector<u8> expected = initial;
    for (u32 lane = kWarpSize; lane-- > 0;) {
      if (!test_case.lanes.contains(lane)) continue;
      std::memcpy(&expected.at(test_case.offsets[1][lane]), &initial.at(test_case.offsets[0][lane]),
                  test_case.get_access_bytes());
    }

    const auto cpu_level =
        static_cast<sim::CpuLevel>(seed % (static_cast<u32>(sim::detect_cpu_level()) + 1));
    TestKernel kernel = TestKernel::from_ptx(test_case.generate_ptx(), cpu_level);
    kernel.set_dimensions({1}, {kWarpSize}, kBufferBytes)
        .add_buffer(initial)
        .add_buffer(std::vector{test_case.offsets[0], test_case.offsets[1]});
    sim::Simulation simulation(kernel.launch, {}, {});
    auto* shared_memory = const_cast<std::byte*>(
        &simulation.get_machine().get_blocks().front().shared_memory[sim::kSharedStart]);
    std::memcpy(shared_memory, initial.data(), kBufferBytes);
    simulation.run();
    REQUIRE(simulation.get_machine().get_status() == sim::LaunchStatus::Finished);

    const sim::ExecutionCounters& counters = simulation.get_machine().get_counters();
    if (!test_case.is_shared) {
      CHECK(std::memcmp(kernel.read_buffer<u8>(simulation).data(), expected.data(), kBufferBytes) ==
            0);
      CHECK(counters.global_sectors ==
            8 + sim::count_sectors(test_case.offsets[0], test_case.lanes) +
                sim::count_sectors(test_case.offsets[1], test_case.lanes));
      continue;
    }
    CHECK(std::memcmp(shared_memory, expected.data(), kBufferBytes) == 0);
    const auto load_cost =
        count_bank_wavefronts(test_case.offsets[0], test_case.lanes, test_case.get_access_bytes(),
                              sim::BankAccessKind::Load, {});
    const auto store_cost =
        count_bank_wavefronts(test_case.offsets[1], test_case.lanes, test_case.get_access_bytes(),
                              sim::BankAccessKind::Store, {});
    CHECK(counters.shared_wavefronts == load_cost.wavefront_count + store_cost.wavefront_count);
    CHECK(counters.ideal_shared_wavefronts ==
          load_cost.ideal_wavefront_count + store_cost.ideal_wavefront_count);
  }
}

}  // namespace
}  // namespace lanewise::test
