#include "sim/advice/race_fixer.hpp"

#include <algorithm>

#include <fmt/ranges.h>
#include <tbb/parallel_for.h>

#include "sim/advice/advice_request.hpp"
#include "sim/advice/insertion_point_finder.hpp"
#include "sim/advice/launch_recompiler.hpp"
#include "sim/advice/reverse_order_check.hpp"
#include "sim/advice/statement_rewriter.hpp"
#include "sim/check/async/copy_hazard.hpp"
#include "sim/check/name_formatting.hpp"
#include "sim/check/race/lost_update.hpp"
#include "sim/check/race/race_report.hpp"
#include "sim/explore/result_difference.hpp"

namespace lanewise::sim {
namespace {

namespace fs = std::filesystem;
using EditList = std::vector<SourceEdit>;

constexpr u64 kMaxCompilations = 24;
constexpr std::size_t kMaxAttemptsPerRace = 6;
/// A constant, so that the advice does not depend on the number of cores.
constexpr std::size_t kParallelAttempts = 2;

/// A race, by the line numbers of the unedited source. Lines in other files are 0.
struct SourceRace {
  std::array<u32, 2> lines{};
  /// The outermost call sites at which the accesses were inlined.
  std::array<u32, 2> outer_lines{};
  bool is_same_block = false;
  bool is_same_warp = false;
  /// One store races with itself, which indicates a wrong index and not missing synchronization.
  bool is_single_store = false;
  bool is_lost_update = false;

  bool has_same_lines(const SourceRace& other) const {
    return std::ranges::is_permutation(lines, other.lines);
  }
};

/// The line of a wait whose count is too large, and the outermost call site at which it was
/// inlined.
using SourceWait = std::array<u32, 2>;

struct FixAttempt {
  EditList edits;
  std::vector<SourceRace> races;
  std::set<SourceWait> faulty_waits;
  std::set<FindingKind> other_faults;
  ResultDifference difference;
};

/// The state that the searches in the files of one launch share.
struct FixSearch {
  const PreparedLaunch& prepared;
  LaunchRecompiler recompiler;
  Simulation original_run;
  ProgressToken* progress_token = nullptr;
  u64 compilation_count = 0;
};

// A greedy search in one file: for each fault, compiles and runs candidate edits, and accepts the
// first that removes it.
class RaceFixer {
 public:
  RaceFixer(FixSearch& search, u32 file_index)
      : search_(search),
        file_index_(file_index),
        source_(search.prepared.loaded_module.module->files[file_index]),
        insertion_finder_(source_.text),
        best_(evaluate_run(search.original_run, apply_edits(source_.text, {}))) {}

  std::optional<VerifiedFix> find_fix() {
    // A late wait also causes races, so waits are fixed first.
    for (const SourceWait& wait : std::set(best_.faulty_waits)) try_fix_wait(wait);
    for (std::vector<SourceRace> unfixable_races; true;) {
      std::vector<SourceRace> remaining_races = best_.races;
      std::erase_if(remaining_races, [&](const SourceRace& race) {
        return std::ranges::any_of(
            unfixable_races, [&](const SourceRace& other) { return race.has_same_lines(other); });
      });
      if (remaining_races.empty()) break;
      // A barrier also orders the lanes of a warp, and a split statement also orders its neighbors,
      // so races between warps and within one line are fixed first.
      const SourceRace race =
          *std::ranges::min_element(remaining_races, {}, [](const SourceRace& candidate) {
            return std::pair(candidate.is_same_warp, candidate.lines[0] != candidate.lines[1]);
          });
      if (!try_fix_race(race)) unfixable_races.push_back(race);
    }
    if (best_.edits.empty()) return std::nullopt;
    remove_redundant_edits();
    return make_verified_fix();
  }

 private:
  FixAttempt evaluate_run(const Simulation& simulation, const EditedSource& edited) const {
    const Program& program = simulation.get_machine().get_program();
    const std::optional<u32> file_index = find_file_index(*program.module, source_.path);
    const auto get_original_line = [&](ptx::Location location) {
      return location.file == file_index && location.line < edited.original_line_numbers.size()
                 ? edited.original_line_numbers[location.line]
                 : 0;
    };
    const auto get_outer_line = [&](const FindingLocation& location) {
      return get_original_line(program.get_op_info(location.pc).instruction->outermost_location);
    };
    FixAttempt attempt{.difference = compare_results(search_.original_run.get_machine(),
                                                     simulation.get_machine())};
    for (const Finding& finding : simulation.get_findings()) {
      if (const FindingLocation* wait = find_faulty_wait(finding)) {
        attempt.faulty_waits.insert(
            {get_original_line(wait->source_location), get_outer_line(*wait)});
      }
      if (!is_fixable_race(finding)) {
        if (is_fault(finding)) attempt.other_faults.insert(finding.kind);
        continue;
      }
      FindingLocation first = finding.locations.front();
      FindingLocation second = finding.locations.back();
      const bool is_same_block = first.thread->block == second.thread->block;
      const bool is_same_warp = is_same_block && first.thread->warp == second.thread->warp;
      if (is_same_block && is_intended_order_reversed(program, finding)) std::swap(first, second);
      attempt.races.push_back(
          {{get_original_line(first.source_location), get_original_line(second.source_location)},
           {get_outer_line(first), get_outer_line(second)},
           is_same_block,
           is_same_warp,
           first.pc == second.pc,
           is_lost_update(program, finding)});
    }
    return attempt;
  }

  /// Returns nullopt if the edited source does not compile, or has a new kind of fault.
  std::optional<FixAttempt> run_with_edits(const EditList& edits) const {
    const EditedSource edited = apply_edits(source_.text, edits);
    std::optional<Launch> launch = search_.recompiler.recompile({source_.path, edited.text});
    if (!launch) return std::nullopt;
    launch->step_limit =
        std::min(launch->step_limit, 16 * search_.original_run.get_step_count() + (u64{1} << 20));
    // A race may occur only under this schedule, so a run under another would not test the edits.
    Simulation simulation(*launch, search_.prepared.schedule);
    simulation.run();
    FixAttempt attempt = evaluate_run(simulation, edited);
    if (!std::ranges::includes(best_.other_faults, attempt.other_faults)) return std::nullopt;
    attempt.edits = edits;
    return attempt;
  }

  /// Sets `best_` to the first of `candidates` whose run satisfies `is_better`.
  template <class Predicate>
  bool accept_first_improvement(std::span<const EditList> candidates, const Predicate& is_better) {
    while (!candidates.empty() && search_.compilation_count < kMaxCompilations) {
      if (search_.progress_token != nullptr) {
        if (search_.progress_token->is_canceled) return false;
        search_.progress_token->progress =
            static_cast<float>(search_.compilation_count) / kMaxCompilations;
      }
      std::vector<std::optional<FixAttempt>> attempts(
          std::min(candidates.size(), kParallelAttempts));
      tbb::parallel_for(std::size_t{0}, attempts.size(), [&](std::size_t index) {
        attempts[index] = run_with_edits(candidates[index]);
      });
      search_.compilation_count += attempts.size();
      candidates = candidates.subspan(attempts.size());
      for (std::optional<FixAttempt>& attempt : attempts) {
        if (!attempt || !is_better(*attempt)) continue;
        best_ = std::move(*attempt);
        return true;
      }
    }
    return false;
  }

  /// Splits every statement that races with itself.
  EditList split_self_racing_statements(std::string_view call, bool is_outside_guard) const {
    std::set<u32> lines;
    for (const SourceRace& race : best_.races) {
      if (race.lines[0] == race.lines[1] && !race.is_single_store) lines.insert(race.lines[0]);
    }
    EditList edits;
    for (const u32 line : lines) {
      if (auto edit = insertion_finder_.split_assignment(line, call, is_outside_guard))
        edits.push_back(std::move(*edit));
    }
    return edits;
  }

  std::vector<EditList> generate_candidates(const SourceRace& race, std::string_view call) const {
    const bool is_fence = !race.is_same_block;
    std::vector<EditList> candidates;
    for (const std::array<u32, 2>& lines : {race.lines, race.outer_lines}) {
      if (lines[0] == 0 || lines[1] == 0) continue;
      const EditList insertions =
          insertion_finder_.find_insertions(lines[0], lines[1], call, is_fence);
      const std::size_t first_index = candidates.size();
      for (const SourceEdit& edit : insertions) candidates.push_back({edit});
      // A flag may lack both of its fences, and a loop may lack a barrier in both directions.
      const EditList paired_insertions =
          is_fence ? insertions
                   : insertion_finder_.find_insertions(lines[1], lines[0], call, false);
      const std::size_t paired_index = is_fence ? 1 : 0;
      if (!insertions.empty() && paired_index < paired_insertions.size() &&
          !paired_insertions[paired_index].overlaps(insertions[0])) {
        candidates.insert(candidates.begin() + first_index + 1 + paired_index,
                          {insertions[0], paired_insertions[paired_index]});
      }
      if (race.lines == race.outer_lines) break;
    }
    if (race.lines[0] == race.lines[1] && !is_fence && !race.is_lost_update) {
      for (const bool is_outside_guard : {false, true}) {
        EditList edits = split_self_racing_statements(call, is_outside_guard);
        const std::size_t position =
            edits.size() > 1 ? 0 : std::min<std::size_t>(candidates.size(), 1);
        if (!edits.empty()) candidates.insert(candidates.begin() + position, std::move(edits));
      }
    }
    return candidates;
  }

  /// Tries the first `max_attempts` of `candidates` that can be added to the accepted edits.
  template <class Predicate>
  bool try_additional_edits(std::vector<EditList> candidates, std::size_t max_attempts,
                            const Predicate& is_better) {
    std::erase_if(candidates, [&](EditList& candidate) {
      for (const SourceEdit& accepted : best_.edits) {
        if (std::ranges::any_of(candidate,
                                [&](const SourceEdit& edit) { return edit.overlaps(accepted); }))
          return true;
      }
      candidate.insert(candidate.end(), best_.edits.begin(), best_.edits.end());
      return false;
    });
    candidates.resize(std::min(candidates.size(), max_attempts));
    return accept_first_improvement(candidates, is_better);
  }

  /// Returns each edit that `propose_edits` gives for one of `lines` as a candidate.
  template <class Proposer>
  std::vector<EditList> generate_rewrites(std::array<u32, 2> lines,
                                          const Proposer& propose_edits) const {
    if (lines[1] == lines[0]) lines[1] = 0;
    std::vector<EditList> candidates;
    for (const u32 line : lines) {
      if (line == 0) continue;
      for (SourceEdit& edit : propose_edits(insertion_finder_, line))
        candidates.push_back({std::move(edit)});
    }
    return candidates;
  }

  void try_fix_wait(const SourceWait& wait) {
    if (!best_.faulty_waits.contains(wait)) return;
    try_additional_edits(
        generate_rewrites(wait, propose_wait_counts), kMaxAttemptsPerRace,
        [&](const FixAttempt& attempt) { return !attempt.faulty_waits.contains(wait); });
  }

  bool try_fix_race(const SourceRace& race) {
    const auto is_race_fixed = [&](const FixAttempt& attempt) {
      return std::ranges::none_of(attempt.races, [&](const SourceRace& remaining) {
        return remaining.has_same_lines(race);
      });
    };
    const auto try_call = [&](std::string_view call) {
      return try_additional_edits(generate_candidates(race, call),
                                  race.is_single_store ? kParallelAttempts : kMaxAttemptsPerRace,
                                  is_race_fixed);
    };
    const auto try_atomic = [&] {
      return race.is_lost_update &&
             try_additional_edits(generate_rewrites(race.lines, propose_atomic_updates),
                                  kMaxAttemptsPerRace, is_race_fixed);
    };
    const Launch& launch = search_.prepared.launch;
    if (!race.is_same_block) {
      // A fence orders nothing unless the kernel reads a lock or a flag.
      return (may_depend_on_order(launch) && try_call("__threadfence()")) || try_atomic();
    }
    if (try_atomic()) return true;
    // A barrier inside an update leaves writes of equal values, which lose an update all the same.
    if (race.is_lost_update && race.lines[0] != race.lines[1]) return false;
    if (!race.is_same_warp) return try_call("__syncthreads()");
    // The race within a warp may hide one between warps.
    return try_call("__syncwarp()") || (launch.get_warps_per_block() > 1 && !race.is_single_store &&
                                        try_call("__syncthreads()"));
  }

  /// A later edit may have made an earlier one redundant.
  void remove_redundant_edits() {
    for (bool has_removed = true; has_removed && best_.edits.size() > 1;) {
      std::vector<EditList> candidates;
      for (std::size_t index = 0; index < best_.edits.size(); ++index) {
        if (!best_.edits[index].removed_lines.empty()) continue;
        candidates.push_back(best_.edits);
        candidates.back().erase(candidates.back().begin() + index);
      }
      has_removed = accept_first_improvement(
          candidates, [&](const FixAttempt& attempt) { return attempt.races.empty(); });
    }
  }

  VerifiedFix make_verified_fix() {
    std::ranges::stable_sort(best_.edits, {}, &SourceEdit::line);
    std::vector<std::string> summaries(best_.edits.size());
    std::ranges::transform(best_.edits, summaries.begin(), &SourceEdit::summary);
    constexpr std::size_t kMaxListedEdits = 3;
    if (summaries.size() > kMaxListedEdits)
      summaries = {summaries.front(),
                   fmt::format("make the {} other changes shown", summaries.size() - 1)};

    const std::size_t remaining_race_count = best_.races.size();
    std::string outcome =
        remaining_race_count != 0
            ? fmt::format("still has {}", format_count(remaining_race_count, "other data race"))
        : best_.other_faults.empty() ? "has no error or warning"
                                     : fmt::format("has no data race, but the {} finding remains",
                                                   get_name(*best_.other_faults.begin()));
    outcome += best_.difference.kind == ResultDifference::Kind::None
                   ? ", and gives the same result"
                   : ", and now " + best_.difference.description;
    return {file_index_, best_.edits, apply_edits(source_.text, best_.edits).text,
            fmt::format("{} With this change, the launch {}.",
                        format_sentence(fmt::to_string(fmt::join(summaries, ", and "))), outcome),
            remaining_race_count == 0 && best_.other_faults.empty()};
  }

  FixSearch& search_;
  u32 file_index_;
  const ptx::SourceFile& source_;
  InsertionPointFinder insertion_finder_;
  FixAttempt best_;
};

/// The files in which an edit could fix a finding of `run`: first those with its own lines, and
/// then those with the calls at which these were inlined.
std::vector<u32> find_editable_files(const Simulation& run) {
  const Program& program = run.get_machine().get_program();
  std::vector<u32> files;
  for (const bool is_call_site : {false, true}) {
    const auto get_location = [&](const FindingLocation& location) {
      return is_call_site ? program.get_op_info(location.pc).instruction->outermost_location
                          : location.source_location;
    };
    for (const Finding& finding : run.get_findings()) {
      const FindingLocation* wait = find_faulty_wait(finding);
      if (wait == nullptr && !is_fixable_race(finding)) continue;
      const ptx::Location location = get_location(wait != nullptr ? *wait : finding.locations[0]);
      const bool is_in_one_file =
          wait != nullptr || get_location(finding.locations[1]).file == location.file;
      if (is_in_one_file && program.is_user_location(location) &&
          !std::ranges::contains(files, location.file)) {
        files.push_back(location.file);
      }
    }
  }
  return files;
}

}  // namespace

std::optional<VerifiedFix> find_race_fix(const PreparedLaunch& prepared, const fs::path& file,
                                         const ptx::CompileOptions& compile_options,
                                         ProgressToken* progress_token) {
  std::optional<LaunchRecompiler> recompiler =
      LaunchRecompiler::create(prepared, file, compile_options);
  if (!recompiler) return std::nullopt;
  FixSearch search{prepared, std::move(*recompiler), Simulation(prepared.launch, prepared.schedule),
                   progress_token};
  search.original_run.run();

  std::optional<VerifiedFix> partial_fix;
  for (const u32 file_index : find_editable_files(search.original_run)) {
    std::optional<VerifiedFix> fix = RaceFixer(search, file_index).find_fix();
    if (fix && fix->is_complete) return fix;
    if (!partial_fix) partial_fix = std::move(fix);
  }
  return partial_fix;
}

}  // namespace lanewise::sim
