#include "ui/visualization/slides/slide_deck.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "support/input_error.hpp"
#include "ui/visualization/model/hardware_badge.hpp"
#include "ui/visualization/model/run_navigator.hpp"
#include "ui/visualization/model/step_caption.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

std::vector<std::string> list_settings(const LaunchSetup& setup) {
  std::vector<std::string> settings;
  for (std::string define : setup.compile_options.defines) {
    if (const std::size_t equals_position = define.find('=');
        equals_position != std::string::npos) {
      define.replace(equals_position, 1, " = ");
    }
    settings.push_back(std::move(define));
  }
  for (const KernelArgument& argument : setup.arguments) {
    if (const auto* number = std::get_if<Number>(&argument.data);
        number && !argument.element_count) {
      settings.push_back(fmt::format("{} = {}", argument.name, static_cast<double>(*number)));
    }
  }
  if (setup.schedule.policy != Policy::Independent) {
    settings.push_back(fmt::format("{} schedule", get_name(setup.schedule.policy)));
  }
  if (!setup.schedule.script.empty()) settings.emplace_back("scripted schedule");
  return settings;
}

std::string format_distinguishing_settings(const Scenario& scenario, const Variant& variant) {
  std::vector<std::string> settings = list_settings(variant.setup);
  std::erase_if(settings, [&](const std::string& setting) {
    return std::ranges::all_of(scenario.variants, [&](const Variant& other) {
      return std::ranges::contains(list_settings(other.setup), setting);
    });
  });
  std::ranges::sort(settings);
  return fmt::to_string(fmt::join(settings, ", "));
}

VariantRun make_variant_run(const Scenario& scenario, const Variant& variant,
                            const FinishedRun& run) {
  const Machine& final_state = run.simulation.get_machine();
  const HardwareComparison hardware_comparison =
      compare_with_record(scenario, variant, run.prepared, final_state);
  return {run.totals,
          get_launch_outcome(final_state, run.prepared.buffers),
          hardware_comparison,
          make_hardware_badge(hardware_comparison),
          format_distinguishing_settings(scenario, variant),
          make_kernel_listing(final_state.get_program(), variant.setup.compile_options.defines)};
}

std::shared_ptr<const StepSnapshot> make_beat_snapshot(const ResolvedBeat& resolved_beat,
                                                       RunNavigator& navigator) {
  StepSnapshot snapshot = navigator.make_snapshot(resolved_beat.step);
  auto reconvergence = resolved_beat.beat.selector.event == SelectorEvent::Merge
                           ? snapshot.get_trailing_reconvergence()
                           : std::nullopt;
  return std::make_shared<StepSnapshot>(reconvergence ? std::move(*reconvergence)
                                                      : std::move(snapshot));
}

}  // namespace

std::shared_ptr<const SlideDeck> make_slide_deck(const Scenario& scenario) {
  if (scenario.beats.empty()) {
    throw InputError(
        fmt::format("{}: there is no narration: it has no [[beat]], or an option changes the run "
                    "that the beats describe",
                    scenario.file.string()));
  }
  const auto deck = std::make_shared<SlideDeck>(scenario);
  BeatResolver resolver(scenario);
  for (std::size_t variant_index = 0; variant_index < scenario.variants.size(); ++variant_index) {
    deck->runs.push_back(make_variant_run(scenario, scenario.variants[variant_index],
                                          resolver.get_finished_run(variant_index)));
  }

  deck->slides.push_back({Slide::Kind::Title, scenario.question});
  std::map<std::size_t, RunNavigator> navigators;
  std::size_t beat_number = 0;
  for (const Beat& beat : scenario.beats) {
    const ResolvedBeat resolved_beat = resolver.resolve(beat);
    const PreparedLaunch& prepared = resolver.get_finished_run(beat.variant_index).prepared;
    const auto [entry, is_new] =
        navigators.try_emplace(beat.variant_index, Simulation(prepared.launch, prepared.schedule));
    RunNavigator& navigator = entry->second;
    while (!navigator.get_summary().is_fully_checked) navigator.advance_scan();
    if (is_new)
      deck->runs[beat.variant_index].summary =
          std::make_shared<RunSummary>(navigator.get_summary());

    const std::shared_ptr<const StepSnapshot> snapshot =
        make_beat_snapshot(resolved_beat, navigator);
    ++beat_number;
    if (!beat.question.empty()) {
      deck->slides.push_back({Slide::Kind::Question, resolved_beat.beat.question, beat_number,
                              resolved_beat, snapshot});
    }
    deck->slides.push_back(
        {Slide::Kind::Beat, resolved_beat.beat.caption, beat_number, resolved_beat, snapshot});
  }
  if (!scenario.answer.empty()) deck->slides.push_back({Slide::Kind::Answer, scenario.answer});
  return deck;
}

}  // namespace lanewise::ui
