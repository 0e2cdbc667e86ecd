#include "ui/cli/commands/parallel_scenarios.hpp"

#include <utility>

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include "support/input_error.hpp"

namespace lanewise::ui {
namespace {

ScenarioRunResult load_and_run_scenario(const std::filesystem::path& file,
                                        const CommonOptions& options) {
  ScenarioRunResult result;
  try {
    result.scenario = open_scenario(file, options);
    for (const sim::Variant& variant : result.scenario.variants) {
      if (!options.selects_variant(variant.name)) continue;
      sim::PreparedLaunch prepared = sim::prepare_launch(variant.setup);
      sim::Simulation simulation(prepared.launch, prepared.schedule, options.parse_checks());
      simulation.run();
      result.finished_runs.emplace(variant.name,
                                   FinishedVariantRun{std::move(prepared), std::move(simulation)});
    }
  } catch (const InputError&) {
    if (result.scenario.variants.empty()) result.load_error = std::current_exception();
  }
  return result;
}

}  // namespace

void run_scenarios_in_parallel(const std::vector<std::filesystem::path>& files,
                               const CommonOptions& options,
                               const std::function<void(ScenarioRunResult)>& callback) {
  using tbb::filter_mode;
  std::vector<ScenarioRunResult> results(files.size());
  std::size_t next_index = 0;
  const auto get_next_index = [&](tbb::flow_control& flow) {
    if (next_index == files.size()) flow.stop();
    return next_index++;
  };
  const auto run_file = [&](std::size_t index) {
    tbb::this_task_arena::isolate(
        [&] { results[index] = load_and_run_scenario(files[index], options); });
    return index;
  };
  const auto deliver_result = [&](std::size_t index) { callback(std::move(results[index])); };
  tbb::parallel_pipeline(
      4 * tbb::this_task_arena::max_concurrency(),
      tbb::make_filter<void, std::size_t>(filter_mode::serial_in_order, get_next_index) &
          tbb::make_filter<std::size_t, std::size_t>(filter_mode::parallel, run_file) &
          tbb::make_filter<std::size_t, void>(filter_mode::serial_in_order, deliver_result));
}

}  // namespace lanewise::ui
