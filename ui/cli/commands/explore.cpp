#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "sim/check/finding_identity.hpp"
#include "sim/check/name_formatting.hpp"
#include "sim/explore/schedule_shrinker.hpp"
#include "sim/scenario/scenario_writer.hpp"
#include "support/parse_unsigned.hpp"
#include "support/string_utils.hpp"
#include "ui/cli/commands/command.hpp"
#include "ui/cli/commands/headless_command.hpp"
#include "ui/common/options/open_scenario.hpp"
#include "ui/common/options/parameter_sweep.hpp"
#include "ui/common/output/command_output.hpp"
#include "ui/common/output/progress_bar.hpp"
#include "ui/common/output/recording_output.hpp"
#include "ui/common/output/signal_handling.hpp"
#include "ui/common/program/recorded_program.hpp"
#include "ui/common/program/run_program.hpp"

namespace lanewise::ui {
namespace {

namespace fs = std::filesystem;

/// The number of a program's launches with the same kernel and launch configuration that are
/// explored.
constexpr u32 kMaxSimilarLaunches = 3;
/// The default search budget is divided among launches and sweep points, by at most this factor.
constexpr u64 kMaxBudgetDivisor = 256;

/// The options that `explore` has in addition to those of `run`, unparsed.
struct ExploreOptions {
  /// "N" or "FIRST..LAST". If empty, as many seeds are tried as fit in a few seconds.
  std::string seeds;
  std::vector<std::string> sweeps;
  /// If empty, NAME.witness.lwr in the current directory.
  std::string witness_path;
};

void parse_seeds(std::string_view text, sim::ExplorationOptions& search_options) {
  if (text.empty()) return;
  const auto parse_seed = [](std::string_view digits) {
    return parse_unsigned<u32>(trim_whitespace(digits)).value_or(0);
  };
  const std::size_t separator_index = text.find_first_of(".-");
  const bool is_range = separator_index != std::string_view::npos;
  search_options.first_seed = is_range ? parse_seed(text.substr(0, separator_index)) : 1;
  search_options.last_seed = parse_seed(text.substr(
      is_range ? separator_index + (text.substr(separator_index).starts_with("..") ? 2 : 1) : 0));
  if (search_options.first_seed == 0 || *search_options.last_seed < search_options.first_seed) {
    throw InputError(fmt::format(
        "--seeds: expected a positive count or an ascending range such as 1001..2000, got \"{}\"",
        text));
  }
}

// One invocation of `explore`: searches the schedules of each launch at each sweep point.
class ExploreCommand {
 public:
  ExploreCommand(const RunOptions& options, const ExploreOptions& explore_options)
      : options_(options), explore_options_(explore_options), output_(options) {}

  ExitStatus run() {
    try {
      search_options_.checks = options_.common.parse_checks();
      parse_seeds(explore_options_.seeds, search_options_);
      if (!options_.save_scenario_directory.empty())
        sim::require_empty_directory(options_.save_scenario_directory);
      if (!explore_options_.witness_path.empty())
        witness_recording_.emplace(options_.file, explore_options_.witness_path);
      if (!options_.common.record_path.empty())
        recording_.emplace(options_.file, options_.common.record_path);
      const std::vector<SweepPoint> points =
          expand_sweeps(explore_options_.sweeps, options_.common);
      sweep_point_count_ = points.size();
      for (const SweepPoint& point : points) {
        if (!was_interrupted()) explore_point(point);
      }
      if (recording_) recording_->publish();
    } catch (const InputError& error) {
      output_.report_error(error);
    }
    publish_and_summarize();
    return output_.write_reports();
  }

 private:
  void explore_point(const SweepPoint& point) {
    sweep_label_ = point.label;
    RunOptions options = options_;
    options.common = point.options;
    if (std::error_code ignored; fs::is_directory(options.file, ignored)) {
      for (const fs::path& file : sim::find_scenarios(options.file))
        explore_scenario(open_scenario(file, options.common));
    } else if (is_whole_program(options)) {
      if (!sweep_label_.empty())
        write_text(stderr, output_.formatter.format_heading(sweep_label_, ""));
      const std::size_t first_launch_index = output_.report.launches.size();
      const RecordedProgram program(options);
      output_.raise_status(program.get_status());
      output_.report.append(program.get_report());
      if (output_.report.launches.size() == first_launch_index) return;
      explore_scenario(
          open_program_recording(program.get_recording_path(), options.file, options.common),
          first_launch_index + options.common.launch_number.value_or(1) - 1);
    } else {
      explore_scenario(open_scenario(options.file, options.common));
    }
  }

  /// `first_report_index` is the index of the first launch in the report, if a run of the program
  /// has already added it.
  void explore_scenario(const sim::Scenario& scenario,
                        std::optional<std::size_t> first_report_index = {}) {
    std::vector<const sim::Variant*> selected;
    std::map<std::string, u32> similar_launch_counts;
    for (const sim::Variant& variant : scenario.variants) {
      const bool is_repeat = variant.setup.recorded_launch && scenario.is_implicit &&
                             ++similar_launch_counts[variant.description] > kMaxSimilarLaunches;
      if (!is_repeat) selected.push_back(&variant);
    }
    if (!options_.common.variant.empty()) {
      selected = {&scenario.get_variant(options_.common.variant)};
    } else {
      skipped_launch_count_ += scenario.variants.size() - selected.size();
    }
    search_options_.step_budget =
        sim::ExplorationOptions().step_budget /
        std::min<u64>(kMaxBudgetDivisor, selected.size() * sweep_point_count_);
    for (const sim::Variant* variant : selected) {
      if (was_interrupted()) return;
      explore_launch(scenario, *variant,
                     first_report_index
                         ? std::optional(*first_report_index + (variant - scenario.variants.data()))
                         : std::nullopt);
    }
  }

  void explore_launch(const sim::Scenario& scenario, const sim::Variant& variant,
                      std::optional<std::size_t> report_index) {
    sim::PreparedLaunch prepared = sweep_label_.empty()
                                       ? sim::prepare_launch(variant.setup)
                                       : with_error_context("with " + sweep_label_, [&] {
                                           return sim::prepare_launch(variant.setup);
                                         });
    if (recording_) recording_->add_launch(prepared);
    kernel_key_ =
        fmt::format("{} {} {}", scenario.file.string(), scenario.is_implicit ? "" : variant.name,
                    prepared.launch.program->get_kernel().name);
    search_options_.user_schedule = std::exchange(prepared.schedule, {});
    const sim::ExplorationResult exploration = run_search(prepared.launch);
    if (exploration.reference.is_running()) return;

    pending_title_ =
        scenario.is_implicit ? "" : fmt::format("{} [{}]", scenario.title, variant.name);
    if (variant.setup.recorded_launch && scenario.variants.size() > 1)
      pending_title_ = variant.name;
    if (!report_index && !sweep_label_.empty())
      pending_title_ += (pending_title_.empty() ? "" : ", ") + sweep_label_;
    const std::size_t launch_index =
        report_index ? *report_index
                     : report_reference_run(scenario, variant, prepared, exploration.reference);

    SearchReport report{launch_index, sweep_label_, exploration.schedule_count,
                        exploration.timed_out_count, exploration.outcomes};
    for (const sim::Counterexample& witness : exploration.witnesses)
      report_witness(witness, variant, prepared, report);
    // In a sweep or a program, only the searches that found a witness are printed.
    if (!report.witnesses.empty() || (sweep_label_.empty() && !report_index))
      print_under_title(
          output_.formatter.format_search(report, output_.report.launches[launch_index]));
    output_.report.searches.push_back(std::move(report));
  }

  sim::ExplorationResult run_search(const sim::Launch& launch) {
    ProgressBar progress_bar(sweep_label_.empty() ? launch.program->get_kernel().display_name
                                                  : sweep_label_);
    sim::ExplorationOptions search_options = search_options_;
    search_options.progress_token = &progress_bar.get_progress_token();
    return sim::explore_schedules(launch, search_options);
  }

  /// Prints `text`, preceded by the launch's title if that has not been printed yet.
  void print_under_title(const std::string& text) {
    if (!pending_title_.empty())
      write_text(stderr, output_.formatter.format_heading(std::exchange(pending_title_, ""), ""));
    write_text(stderr, text);
  }

  /// Removes the findings that are suppressed, or were already reported for another launch or sweep
  /// point of the same kernel. Updates the exit status for the remaining ones.
  std::vector<sim::Finding> filter_new_findings(std::vector<sim::Finding> findings,
                                                const sim::Variant& variant,
                                                const LaunchReport& launch) {
    std::erase_if(findings, [&](const sim::Finding& finding) {
      return options_.suppressions.is_suppressed(finding, launch) ||
             !reported_findings_.emplace(kernel_key_, finding.severity, sim::get_identity(finding))
                  .second;
    });
    for (const sim::Finding& finding : findings) {
      if (!sim::is_fault(finding)) continue;
      const auto matches_finding = [&](const sim::ExpectedFinding& expected) {
        return expected.matches(finding);
      };
      if (std::ranges::none_of(variant.expected.findings, matches_finding))
        output_.raise_status(ExitStatus::Failed);
      if (finding.kind == sim::FindingKind::Unsupported) output_.raise_status(ExitStatus::BadInput);
    }
    return findings;
  }

  std::size_t report_reference_run(const sim::Scenario& scenario, const sim::Variant& variant,
                                   const sim::PreparedLaunch& prepared,
                                   const sim::Simulation& reference) {
    const std::size_t launch_index = output_.report.launches.size();
    LaunchReport& launch = output_.report.launches.emplace_back(make_launch_report(reference));
    launch.findings = filter_new_findings(launch.findings, variant, launch);
    if (launch.findings.empty() && (!sweep_label_.empty() || !reference.get_findings().empty()))
      return launch_index;
    print_under_title(output_.formatter.format_launch(launch));
    output_.report_advice(
        launch_index, prepared, variant.setup,
        sim::make_advice_request(reference, options_.get_effective_advice_mode()));
    // The expected outputs apply only to the scenario's own sizes and schedule.
    if (scenario.is_implicit || !sweep_label_.empty() ||
        search_options_.user_schedule != sim::Schedule{})
      return launch_index;
    for (const std::string& failure : sim::check_expectations(
             variant.expected, reference, prepared.buffers, search_options_.checks)) {
      print_under_title(output_.formatter.format_error(failure));
      output_.raise_status(ExitStatus::Failed);
    }
    return launch_index;
  }

  void report_witness(const sim::Counterexample& witness, const sim::Variant& variant,
                      sim::PreparedLaunch prepared, SearchReport& search_report) {
    LaunchReport& launch = output_.report.launches[search_report.launch_index];
    const std::vector<sim::Finding> findings =
        filter_new_findings(witness.findings, variant, launch);
    if (findings.empty()) return;
    WitnessReport report{witness.schedule_description, sim::count_decisions(witness.schedule),
                         launch.findings.size(), findings.size()};
    launch.findings.insert(launch.findings.end(), findings.begin(), findings.end());
    launch.module = prepared.loaded_module.module;
    prepared.schedule = witness.schedule;
    if (witness_recording_ || std::ranges::any_of(findings, sim::is_fault))
      save_witness(prepared, report);
    print_under_title("\n" + output_.formatter.format_witness(report, launch));
    search_report.witnesses.push_back(std::move(report));
  }

  /// If the witness cannot be written, an error is printed but its findings are still reported.
  void save_witness(const sim::PreparedLaunch& prepared, WitnessReport& report) {
    try {
      if (!options_.save_scenario_directory.empty() && !has_saved_scenario_) {
        sim::Simulation simulation(prepared.launch, prepared.schedule, search_options_.checks);
        simulation.run();
        report.path = sim::save_scenario(options_.save_scenario_directory, prepared, simulation);
        has_saved_scenario_ = true;
        return;
      }
      if (!witness_recording_) {
        const fs::path input = fs::absolute(options_.file).lexically_normal();
        witness_recording_.emplace(
            options_.file,
            (input.has_filename() ? input : input.parent_path()).stem().string() + ".witness.lwr");
      }
      witness_recording_->add_launch(prepared);
      report.path = witness_recording_->get_target_path();
      report.launch_number = ++saved_witness_count_;
    } catch (const InputError& error) {
      print_under_title(output_.formatter.format_error(
          fmt::format("the witness is not saved: {}", error.what())));
    }
  }

  void publish_and_summarize() {
    try {
      if (saved_witness_count_ != 0) witness_recording_->publish();
    } catch (const InputError& error) {
      output_.report_error(error);
    }
    if (was_interrupted()) output_.raise_status(ExitStatus::Failed);
    const std::vector<SearchReport>& searches = output_.report.searches;
    if (searches.empty() && !was_interrupted()) return;

    const LaunchReport merged = output_.report.merge_findings();
    u64 schedule_count = 0;
    u64 timed_out_count = 0;
    for (const SearchReport& search : searches) {
      schedule_count += search.schedule_count;
      timed_out_count += search.timed_out_count;
    }
    std::string summary =
        fmt::format("{}: {} in {}", options_.file,
                    get_exit_status(merged) == ExitStatus::Clean ? "nothing found"
                                                                 : merged.format_finding_counts(),
                    sim::format_count(schedule_count, "schedule"));
    if (searches.size() > 1) summary += fmt::format(" of {} launches", searches.size());
    if (get_exit_status(merged) == ExitStatus::Clean && !merged.findings.empty())
      summary += ", apart from " + merged.format_finding_counts();
    if (timed_out_count != 0)
      summary += fmt::format("; {} more exceeded the step budget", timed_out_count);
    if (skipped_launch_count_ != 0)
      summary += fmt::format(
          "; {} more with the same kernel and launch configuration were skipped; select one with "
          "--launch",
          skipped_launch_count_);
    if (was_interrupted()) summary += "; interrupted";
    write_text(stderr, summary + "\n");
  }

  const RunOptions& options_;
  const ExploreOptions& explore_options_;
  CommandOutput output_;
  sim::ExplorationOptions search_options_;
  u64 sweep_point_count_ = 1;
  std::string sweep_label_;
  std::string pending_title_;
  std::string kernel_key_;
  std::set<std::tuple<std::string, sim::Severity, sim::FindingIdentity>> reported_findings_;
  u64 skipped_launch_count_ = 0;
  std::optional<RecordingOutput> recording_;
  std::optional<RecordingOutput> witness_recording_;
  u64 saved_witness_count_ = 0;
  bool has_saved_scenario_ = false;
};

ExitStatus execute_explore_command(CommandLineParser& parser, std::span<char*> arguments) {
  RunOptions options;
  ExploreOptions explore_options;
  add_headless_options(parser, options);
  parser.add_option({"--seeds", "N|FIRST..LAST", "Try these seeds, with no time budget"},
                    explore_options.seeds);
  parser.add_option(
      {"--sweep", "NAME=VALUES",
       "Search at each value of a parameter, grid, block, shared or -DMACRO: n=1..70,128"},
      explore_options.sweeps);
  parser.add_option({"--witness", "PATH", "Save the witness here (default NAME.witness.lwr)"},
                    explore_options.witness_path);
  return execute_headless_command(parser, arguments, options,
                                  [&] { return ExploreCommand(options, explore_options).run(); });
}

}  // namespace

const Command kExploreCommand{"explore", "Search for a schedule that exposes a fault",
                              execute_explore_command};

}  // namespace lanewise::ui
