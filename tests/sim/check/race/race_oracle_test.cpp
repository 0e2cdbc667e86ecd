#include "tests/sim/check/race/race_oracle.hpp"

#include <algorithm>

#include <doctest/doctest.h>

#include "tests/helpers/test_kernel.hpp"
#include "tests/sim/check/race/random_kernel.hpp"

namespace lanewise::test {
namespace {

std::set<u32> get_racy_regions(const RandomKernel& kernel,
                               const std::set<RaceOracle::LinePair>& races) {
  std::set<u32> regions;
  for (const auto& [line, other_line] : races) {
    const auto region = kernel.region_by_line.find(line);
    if (region != kernel.region_by_line.end()) regions.insert(region->second);
  }
  return regions;
}

TEST_CASE("the race checker agrees with the oracle on random kernels") {
  constexpr u32 kKernelCount = 40;
  std::size_t racy_region_count = 0;
  for (u32 seed = 1; seed <= kKernelCount; ++seed) {
    CAPTURE(seed);
    const RandomKernel kernel(seed);
    const sim::Launch launch =
        TestKernel(ptx::load_module_from_text(kernel.ptx_text, "random.ptx"))
            .set_dimensions({RandomKernel::kBlockCount}, {RandomKernel::kThreadsPerBlock})
            .add_zeroed_buffer(RandomKernel::kBufferBytes / sizeof(int))
            .launch;
    const sim::Schedule schedule{
        .policy = seed % 3 == 0 ? sim::Policy::Random : sim::Policy::Independent,
        .warp_order = static_cast<sim::WarpOrder>(seed / 3 % 3),
        .seed = seed};
    sim::Simulation simulation(
        launch, schedule, sim::EnabledChecks::parse("shared-race,global-race,lockstep-reliance"));
    RaceOracle oracle(*launch.program, RandomKernel::kBlockCount, RandomKernel::kThreadsPerBlock);
    while (simulation.is_running()) {
      for (const sim::Event& event : simulation.step()) oracle.on_event(event);
    }
    REQUIRE(simulation.get_machine().get_status() == sim::LaunchStatus::Finished);

    // The checker may omit further pairs of source lines for a location that already has a data
    // race.
    std::set<RaceOracle::LinePair> reported_races;
    for (const sim::Finding& race : simulation.get_findings()) {
      const sim::FindingLocation& earlier = race.locations.at(0);
      const sim::FindingLocation& later = race.locations.at(1);
      const RaceOracle::LinePair lines =
          std::minmax(earlier.source_location.line, later.source_location.line);
      INFO(race.message, "\n", launch.program->get_op_info(earlier.pc).instruction->text, "\n",
           launch.program->get_op_info(later.pc).instruction->text);
      CHECK(oracle.get_races().contains(lines));
      reported_races.insert(lines);
    }
    CHECK(get_racy_regions(kernel, reported_races) == get_racy_regions(kernel, oracle.get_races()));
    racy_region_count += get_racy_regions(kernel, reported_races).size();
  }
  // Agreement is meaningful only if both racy and race-free regions are common.
  CHECK(racy_region_count > 2 * kKernelCount);
  CHECK(racy_region_count < 9 * kKernelCount);
}

}  // namespace
}  // namespace lanewise::test
