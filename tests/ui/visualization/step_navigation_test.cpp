#include <bit>

#include <doctest/doctest.h>

#include "tests/ui/visualization/test_scenarios.hpp"
#include "ui/visualization/model/display_values.hpp"
#include "ui/visualization/model/run_navigator.hpp"
#include "ui/visualization/model/step_caption.hpp"

namespace lanewise::ui {
namespace {

RunNavigator make_scanned_navigator(const sim::Variant& variant) {
  const sim::PreparedLaunch prepared = sim::prepare_launch(variant.setup);
  RunNavigator navigator(sim::Simulation(prepared.launch, prepared.schedule));
  while (!navigator.get_summary().is_fully_checked) navigator.advance_scan();
  return navigator;
}

std::vector<u64> collect_event_steps(RunNavigator& navigator) {
  std::vector<u64> steps = {0};
  while (steps.back() < navigator.get_summary().step_count) {
    steps.push_back(
        navigator.find_adjacent_step(steps.back(), Direction::Forward, StepGranularity::Event));
  }
  return steps;
}

TEST_CASE("values are abbreviated to five characters") {
  using ptx::Type;
  const auto format_float = [](float x) {
    return DisplayValue{std::bit_cast<u32>(x), Type::F32}.to_short_string();
  };
  CHECK(DisplayValue{12345, Type::U32}.to_short_string() == "12345");
  CHECK(DisplayValue{123456, Type::U32}.to_short_string() == "123k");
  CHECK(DisplayValue{1234567, Type::U32}.to_short_string() == "1.23M");
  CHECK(DisplayValue{0xFFFF'FFFF, Type::S32}.to_short_string() == "-1");
  CHECK(DisplayValue{0xFFFF'FFFF, Type::U32}.to_short_string() == "4.29G");
  CHECK(DisplayValue{0x80, Type::S8}.to_string() == "-128");
  CHECK(DisplayValue{0xC100, Type::F16}.to_string() == "-2.5");
  CHECK(format_float(3.14159F) == "3.14");
  CHECK(format_float(3e-7F) == "3e-07");
  CHECK(format_float(1.234e-7F) == "1e-7");
  CHECK(DisplayValue{std::bit_cast<u32>(1.5F), Type::B32}.to_string() == "1.5");
  CHECK(DisplayValue{1500, Type::B32}.to_string() == "1500");
}

TEST_CASE("each event has a one-sentence caption") {
  RunNavigator navigator = make_scanned_navigator(make_tour_scenario().variants[0]);
  std::string captions;
  for (const u64 step : collect_event_steps(navigator)) {
    const StepSnapshot snapshot = navigator.make_snapshot(step);
    captions += describe_step(snapshot) + "\n";
    if (const auto reconvergence = snapshot.get_trailing_reconvergence())
      captions += describe_step(*reconvergence) + "\n";
  }
  CAPTURE(captions);
  for (const char* expected_caption : {
           "The kernel tour is launched with 1 block of 64 threads.\n",
           "Warp 0 reads in[0] to in[31] in 4 sectors.\n",
           "Warp 1 writes 32 elements between tile[128] and tile[252]: bank conflicts take 4",
           "take 4 wavefronts where 1 would do.\n",
           "Warp 0 waits at the barrier at line 8: 1 of 2 warps has arrived.\n",
           "Warp 1 is the last to reach the barrier at line 8, so it opens.\n",
           "Warp 0 reads tile[252]: 163 is broadcast to them all.\n",
           "Warp 0 splits: lanes 0-7 go to line 12, and lanes 8-31 go to line 14.\n",
           "Lanes 0-7 of warp 0 update count atomically, one lane after another.\n",
           "Warp 0 runs together again from line 14.\n",
           "Warp 0 shuffles: lane i swaps values with lane i ^ 2.\n",
           "Warp 0 votes: the condition holds in lane 3.\n",
           "Warp 1 votes: the condition holds in no lanes.\n",
           "The kernel has finished",
       }) {
    CHECK_MESSAGE(captions.contains(expected_caption), std::string(expected_caption));
  }
}

TEST_CASE("stepping backward by event visits the same steps as stepping forward") {
  for (const sim::Policy policy : {sim::Policy::Independent, sim::Policy::Random}) {
    sim::Variant variant = make_tour_scenario(2).variants[0];
    variant.setup.schedule.policy = policy;
    RunNavigator navigator = make_scanned_navigator(variant);
    const std::vector<u64> steps = collect_event_steps(navigator);
    REQUIRE(steps.size() > 30);
    for (std::size_t i = 1; i < steps.size(); ++i) {
      CHECK(navigator.find_adjacent_step(steps[i], Direction::Backward, StepGranularity::Event) ==
            steps[i - 1]);
    }
  }
}

TEST_CASE("the summary of a long run has a bounded column count and exact per-line costs") {
  RunNavigator navigator = make_scanned_navigator(make_tour_scenario(400).variants[0]);
  const RunSummary& summary = navigator.get_summary();
  REQUIRE(summary.step_count > 4 * RunSummary::kMaxColumns);
  CHECK(summary.get_column_count() <= RunSummary::kMaxColumns);
  CHECK(summary.get_column_count() * summary.get_steps_per_column() >= summary.step_count);
  const sim::Program& program = navigator.get_checked_simulation().get_machine().get_program();
  const RunSummary::TransactionCounts cost =
      summary.get_wavefront_cost({find_source_line(program, {}).file, 6, 0});
  CHECK(cost.ideal == 800);
  CHECK(cost.actual == 3200);
}

}  // namespace
}  // namespace lanewise::ui
