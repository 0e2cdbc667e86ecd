#include "sim/explore/schedule_explorer.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <set>

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "sim/check/finding_identity.hpp"
#include "sim/explore/difference_classifier.hpp"
#include "sim/explore/race_reversals.hpp"
#include "sim/explore/result_difference.hpp"
#include "sim/explore/schedule_description.hpp"
#include "sim/explore/schedule_portfolio.hpp"
#include "sim/explore/schedule_shrinker.hpp"
#include "sim/schedule/policy_info.hpp"

namespace lanewise::sim {
namespace {

constexpr u64 kMinSchedules = 4;
constexpr u64 kMaxSchedules = 400;
/// The cost of starting a run, in steps.
constexpr u64 kStartupCostSteps = 4000;
/// Schedules per parallel batch. Only results that show something new outlive their batch.
constexpr u64 kBatchSize = 64;
constexpr u64 kMaxTimedOutSchedules = 16;
/// The `extra_steps` of compute_step_limit: for every schedule, and for the rerun that checks for a
/// livelock.
constexpr u64 kExtraStepBudget = u64{1} << 18;
constexpr u64 kLivelockCheckStepBudget = u64{1} << 26;
constexpr u64 kCancellationCheckSteps = u64{1} << 22;
/// Further witnesses are reported without shrinking.
constexpr std::size_t kMaxShrunkWitnesses = 4;
constexpr u64 kMinShrinkRuns = 12;
constexpr u64 kMaxShrinkRuns = 200;

struct ScheduleResult {
  Schedule schedule;
  enum class Completion : u8 { Canceled, TimedOut, Finished } completion = Completion::Canceled;
  ResultDifference difference;
  /// Errors and warnings that the default run does not have.
  std::vector<Finding> findings;

  bool has_finding(const FindingIdentity& identity) const {
    return std::ranges::contains(findings, identity, get_identity);
  }
};

class ScheduleExplorer {
 public:
  ScheduleExplorer(const Launch& launch, const ExplorationOptions& options)
      : launch_(launch),
        step_limit_(launch.step_limit),
        options_(options),
        exploration_{Simulation(launch, {}, options.checks)} {}

  ExplorationResult run() {
    run_to_completion(exploration_.reference);
    const Machine& reference = exploration_.reference.get_machine();
    if (reference.get_status() == LaunchStatus::Finished) {
      for (const Finding& finding : exploration_.reference.get_findings()) {
        if (is_fault(finding)) known_findings_.insert(get_identity(finding));
      }
      set_step_budget(kExtraStepBudget);
      run_schedules();
      check_timeout_for_livelock();
      if (!is_canceled()) add_witnesses();
    }
    group_outcomes();
    exploration_.is_canceled = is_canceled();
    return std::move(exploration_);
  }

 private:
  void set_step_budget(u64 extra_steps) {
    launch_.step_limit = std::min(
        step_limit_,
        compute_step_limit(exploration_.reference.get_machine().get_counters(), extra_steps));
  }

  /// Reruns the simplest timed-out schedule with a larger budget, to tell a slow run from a
  /// livelock.
  void check_timeout_for_livelock() {
    if (!simplest_timed_out_) return;
    set_step_budget(kLivelockCheckStepBudget);
    const ScheduleResult result = run_schedule(*simplest_timed_out_);
    if (result.completion == ScheduleResult::Completion::Canceled) return;
    --exploration_.timed_out_count;
    record_result(result);
  }

  bool is_canceled() const {
    return options_.progress_token != nullptr && options_.progress_token->is_canceled;
  }

  void report_progress(u64 schedule_count) {
    if (options_.progress_token != nullptr)
      options_.progress_token->progress =
          static_cast<float>(++completed_count_) / static_cast<float>(schedule_count);
  }

  void run_to_completion(Simulation& simulation) const {
    while (simulation.is_running() && !is_canceled()) simulation.run(kCancellationCheckSteps);
  }

  ScheduleResult run_schedule(const Schedule& schedule) {
    Simulation simulation(launch_, schedule, options_.checks);
    run_to_completion(simulation);
    ScheduleResult result{schedule};
    if (simulation.is_running()) return result;
    const std::optional<Fault>& fault = simulation.get_machine().get_fault();
    result.completion = fault && fault->kind == Fault::Kind::StepLimit
                            ? ScheduleResult::Completion::TimedOut
                            : ScheduleResult::Completion::Finished;
    if (result.completion == ScheduleResult::Completion::Finished)
      result.difference =
          compare_results(exploration_.reference.get_machine(), simulation.get_machine());
    result.findings = simulation.get_findings();
    std::erase_if(result.findings, [&](const Finding& finding) {
      return !is_fault(finding) || finding.kind == FindingKind::StepLimit ||
             known_findings_.contains(get_identity(finding));
    });
    return result;
  }

  u64 estimate_run_budget() const {
    return options_.step_budget / (exploration_.reference.get_step_count() + kStartupCostSteps);
  }

  /// The portfolio, then race reversals for at most half of the rest of `max_schedules`.
  std::vector<Schedule> make_fixed_schedules(u64 max_schedules) const {
    std::vector<Schedule> schedules =
        make_portfolio(launch_, exploration_.reference.get_machine().get_counters());
    if (options_.user_schedule != Schedule{} &&
        get_warp_model(options_.user_schedule.policy) == WarpModel::Independent)
      schedules.insert(schedules.begin(), options_.user_schedule);
    if (schedules.size() >= max_schedules) {
      schedules.resize(max_schedules);
      return schedules;
    }
    max_schedules -= (max_schedules - schedules.size()) / 2;
    for (const ScriptEntry& reversal : find_race_reversals(launch_)) {
      if (schedules.size() < max_schedules) schedules.push_back({.script = {reversal}});
    }
    return schedules;
  }

  void run_schedules() {
    const u64 max_schedules =
        options_.last_seed ? kMaxSchedules
                           : std::clamp(estimate_run_budget(), kMinSchedules, kMaxSchedules) - 1;
    const std::vector<Schedule> fixed =
        options_.first_seed == 1 ? make_fixed_schedules(max_schedules) : std::vector<Schedule>();
    const u64 schedule_count = options_.last_seed
                                   ? fixed.size() + *options_.last_seed - options_.first_seed + 1
                                   : max_schedules;
    for (u64 batch_start = 0; batch_start < schedule_count && !is_canceled();
         batch_start += kBatchSize) {
      std::vector<ScheduleResult> results(std::min(kBatchSize, schedule_count - batch_start));
      tbb::parallel_for(std::size_t{0}, results.size(), [&](std::size_t offset) {
        if (is_canceled()) return;
        const u64 index = batch_start + offset;
        // A thread that waits for the parallel blocks of its own run must not steal another run.
        tbb::this_task_arena::isolate([&] {
          results[offset] =
              run_schedule(index < fixed.size()
                               ? fixed[index]
                               : make_seeded_schedule(
                                     launch_, exploration_.reference.get_machine().get_counters(),
                                     options_.first_seed + index - fixed.size()));
        });
        report_progress(schedule_count);
      });
      for (const ScheduleResult& result : results) record_result(result);
      if (!options_.last_seed && exploration_.timed_out_count >= kMaxTimedOutSchedules) break;
    }
  }

  void record_result(const ScheduleResult& result) {
    const auto store_if_simpler = [&](auto& best, const auto& key) {
      ScheduleResult& simplest = best.try_emplace(key, result).first->second;
      if (compute_complexity(result.schedule) < compute_complexity(simplest.schedule))
        simplest = result;
    };
    for (const Finding& finding : result.findings)
      store_if_simpler(simplest_by_finding_, get_identity(finding));
    if (result.completion == ScheduleResult::Completion::TimedOut) {
      ++exploration_.timed_out_count;
      if (!simplest_timed_out_ ||
          compute_complexity(result.schedule) < compute_complexity(*simplest_timed_out_))
        simplest_timed_out_ = result.schedule;
    }
    if (result.completion != ScheduleResult::Completion::Finished) return;
    ++exploration_.schedule_count;
    if (result.difference.kind == ResultDifference::Kind::None) return;
    ++outcomes_.try_emplace(result.difference.digest, OutcomeGroup{result.difference.description})
          .first->second.schedule_count;
    store_if_simpler(
        simplest_by_difference_,
        std::tuple(result.difference.kind, result.schedule.policy, result.findings.empty()));
  }

  void group_outcomes() {
    std::vector<OutcomeGroup>& groups = exploration_.outcomes = {{"", exploration_.schedule_count}};
    for (const auto& [digest, group] : outcomes_) {
      groups.front().schedule_count -= group.schedule_count;
      groups.push_back(group);
    }
    std::ranges::sort(std::span(groups).subspan(1), [](const OutcomeGroup& a,
                                                       const OutcomeGroup& b) {
      return std::tie(b.schedule_count, a.difference) < std::tie(a.schedule_count, b.difference);
    });
  }

  template <class Predicate>
  Schedule shrink_within_budget(const Schedule& schedule, const Predicate& is_failing) {
    if (exploration_.witnesses.size() >= kMaxShrunkWitnesses || schedule == simplest_timed_out_)
      return schedule;
    u64 remaining_runs = std::clamp(estimate_run_budget() / 2, kMinShrinkRuns, kMaxShrinkRuns);
    return shrink_schedule(launch_, schedule, [&](const Schedule& candidate) {
      if (remaining_runs == 0) return false;
      --remaining_runs;
      return is_failing(run_schedule(candidate));
    });
  }

  std::optional<Finding> classify_schedule(const Schedule& schedule) {
    Simulation simulation(launch_, schedule, options_.checks);
    run_to_completion(simulation);
    return is_canceled()
               ? std::nullopt
               : classify_result_difference(launch_, exploration_.reference, schedule, simulation);
  }

  void add_witness(Schedule schedule, std::optional<Finding> difference_finding = {}) {
    std::vector<Finding> findings = run_schedule(schedule).findings;
    for (const Finding& finding : findings) known_findings_.insert(get_identity(finding));
    if (difference_finding) findings.push_back(std::move(*difference_finding));
    if (findings.empty()) return;
    schedule.is_witness = true;
    exploration_.witnesses.push_back(
        {schedule, describe_schedule(launch_, schedule), std::move(findings)});
  }

  /// Adds one witness for all result differences: the simplest of the most severe.
  void add_difference_witness() {
    std::vector<const ScheduleResult*> results;
    results.reserve(simplest_by_difference_.size());
    for (const auto& [key, result] : simplest_by_difference_) results.push_back(&result);
    std::ranges::stable_sort(results, [](const ScheduleResult* a, const ScheduleResult* b) {
      return std::pair(b->difference.kind, compute_complexity(a->schedule)) <
             std::pair(a->difference.kind, compute_complexity(b->schedule));
    });
    const ScheduleResult* chosen = nullptr;
    std::optional<Finding> most_severe;
    for (const ScheduleResult* result : results) {
      if (most_severe &&
          (is_fault(*most_severe) || result->difference.kind < chosen->difference.kind))
        break;
      std::optional<Finding> difference_finding = classify_schedule(result->schedule);
      if (!difference_finding ||
          (most_severe && difference_finding->severity >= most_severe->severity))
        continue;
      chosen = result;
      most_severe = std::move(difference_finding);
    }
    if (!most_severe) return;
    if (is_fault(*most_severe)) {
      const Schedule shrunk_schedule =
          shrink_within_budget(chosen->schedule, [&](const ScheduleResult& result) {
            return result.difference.kind >= chosen->difference.kind;
          });
      std::optional<Finding> difference_finding =
          shrunk_schedule == chosen->schedule ? most_severe : classify_schedule(shrunk_schedule);
      if (difference_finding && difference_finding->kind == most_severe->kind &&
          difference_finding->severity == most_severe->severity) {
        return add_witness(shrunk_schedule, std::move(difference_finding));
      }
    }
    add_witness(chosen->schedule, std::move(most_severe));
  }

  void add_witnesses() {
    add_difference_witness();
    for (const auto& [identity, result] : simplest_by_finding_) {
      if (known_findings_.contains(identity)) continue;
      add_witness(shrink_within_budget(result.schedule, [&](const ScheduleResult& other) {
        return other.has_finding(identity);
      }));
    }
    std::ranges::stable_partition(exploration_.witnesses, [](const Counterexample& witness) {
      return is_fault(witness.findings.front());
    });
  }

  Launch launch_;
  u64 step_limit_;
  const ExplorationOptions& options_;
  ExplorationResult exploration_;
  /// Findings that the default run or a witness already has.
  std::set<FindingIdentity> known_findings_;
  /// The simplest schedule that exposed each finding, and each class of result difference.
  std::map<FindingIdentity, ScheduleResult> simplest_by_finding_;
  std::map<std::tuple<ResultDifference::Kind, Policy, bool>, ScheduleResult>
      simplest_by_difference_;
  std::map<u64, OutcomeGroup> outcomes_;
  std::optional<Schedule> simplest_timed_out_;
  std::atomic<u64> completed_count_ = 0;
};

}  // namespace

ExplorationResult explore_schedules(const Launch& launch, const ExplorationOptions& options) {
  return ScheduleExplorer(launch, options).run();
}

std::optional<Finding> check_witness_result(const Launch& launch, const Schedule& schedule,
                                            const Simulation& finished_run,
                                            const EnabledChecks& checks) {
  if (!schedule.is_witness) return std::nullopt;
  Simulation reference(launch, {}, checks);
  reference.run();
  return classify_result_difference(launch, reference, schedule, finished_run);
}

}  // namespace lanewise::sim
