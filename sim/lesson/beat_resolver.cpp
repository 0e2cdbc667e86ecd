#include "sim/lesson/beat_resolver.hpp"

#include <fmt/format.h>

#include "sim/lesson/step_matcher.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

Simulation make_simulation(const PreparedLaunch& prepared, const EnabledChecks& checks = {}) {
  return Simulation(prepared.launch, prepared.schedule, checks);
}

[[noreturn]] void throw_unmatched_selector(const StepSelector& selector, u64 match_count) {
  throw InputError(
      match_count == 0
          ? fmt::format("the beat is never reached: the run has no {}", describe_selector(selector))
          : fmt::format(
                "the beat is never reached: it selects occurrence {} of {}, but the run has {}",
                *selector.occurrence, describe_selector(selector), match_count));
}

void locate_step(const FinishedRun& run, ResolvedBeat& resolved) {
  const StepSelector& selector = resolved.beat.selector;
  if (selector.event == SelectorEvent::Launch) return;
  resolved.step = run.simulation.get_step_count();
  if (selector.event == SelectorEvent::Finish) return;

  const Program& program = *run.prepared.launch.program;
  u64 match_count = 0;
  const auto is_found = [&] { return selector.occurrence && match_count == *selector.occurrence; };
  if (selector.event == SelectorEvent::Finding) {
    const std::vector<Finding> findings = run.simulation.get_findings();
    for (std::size_t index = 0; index < findings.size() && !is_found(); ++index) {
      if (!matches_finding(selector, program, findings[index])) continue;
      ++match_count;
      resolved.finding_index = index;
      resolved.step = findings[index].step;
    }
  } else {
    for (Simulation simulation = make_simulation(run.prepared);
         simulation.is_running() && !is_found();) {
      if (find_matching_event(selector, program, simulation.step()) == nullptr) continue;
      ++match_count;
      resolved.step = simulation.get_step_count();
    }
  }
  if (match_count < selector.occurrence.value_or(1))
    throw_unmatched_selector(selector, match_count);
}

}  // namespace

const FinishedRun& BeatResolver::get_finished_run(std::size_t variant_index) {
  if (const auto cached = runs_.find(variant_index); cached != runs_.end()) return cached->second;
  PreparedLaunch prepared = prepare_launch(scenario_.variants[variant_index].setup);
  Simulation simulation = make_simulation(prepared, EnabledChecks::all());
  RunTotals totals;
  while (simulation.is_running()) {
    if (simulation.get_step_count() == kMaxSteps) {
      throw InputError(fmt::format("variant \"{}\" exceeds the limit of {} steps for a lesson",
                                   scenario_.variants[variant_index].name, kMaxSteps));
    }
    totals.add_events(simulation.step());
  }
  totals.counters = simulation.get_machine().get_counters();
  return runs_
      .emplace(variant_index, FinishedRun{std::move(prepared), std::move(simulation), totals})
      .first->second;
}

ResolvedBeat BeatResolver::resolve(const Beat& beat) {
  return with_error_context(beat.input_location, [&] {
    const FinishedRun& run = get_finished_run(beat.variant_index);
    ResolvedBeat resolved{beat};
    locate_step(run, resolved);

    Simulation simulation = make_simulation(run.prepared);
    std::vector<Event> events;
    if (resolved.step > 0) {
      simulation.run(resolved.step - 1);
      events = simulation.step();
    }
    CaptionContext context{
        simulation.get_machine(), events,
        find_matching_event(beat.selector, simulation.get_machine().get_program(), events)};
    if (resolved.finding_index)
      context.finding = run.simulation.get_findings()[*resolved.finding_index];
    context.get_run = [&](std::string_view name) -> const FinishedRun& {
      if (name == "total") return run;
      return get_finished_run(
          static_cast<std::size_t>(&scenario_.get_variant(name) - scenario_.variants.data()));
    };
    resolved.beat.caption = expand_placeholders(beat.caption, context);
    resolved.beat.question = expand_placeholders(beat.question, context);
    if (!beat.array_name.empty())
      resolved.beat.array_name = get_array_by_name(run.prepared.launch, beat.array_name).get_name();
    return resolved;
  });
}

std::vector<std::string> check_beats(const Scenario& scenario, const Variant& variant) {
  BeatResolver resolver(scenario);
  std::vector<std::string> failures;
  for (const Beat& beat : scenario.beats) {
    if (scenario.variants[beat.variant_index].name != variant.name) continue;
    try {
      resolver.resolve(beat);
    } catch (const InputError& error) {
      failures.emplace_back(error.what());
    }
  }
  return failures;
}

}  // namespace lanewise::sim
