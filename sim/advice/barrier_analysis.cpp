#include "sim/advice/barrier_analysis.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "ptx/source_line.hpp"
#include "sim/check/finding_log.hpp"
#include "sim/check/name_formatting.hpp"
#include "sim/engine/simulation.hpp"
#include "sim/explore/result_difference.hpp"
#include "sim/explore/schedule_description.hpp"
#include "sim/explore/schedule_portfolio.hpp"
#include "sim/explore/unchecked_simulation.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

using SiteSet = std::set<Pc>;

/// False for a barrier that returns a value or does not wait, and for a call that does more than
/// synchronize, whose barriers the user cannot remove.
bool only_synchronizes(const Program& program, const Op& op) {
  if (const auto* barrier = op.find_details<BarrierDetails>())
    return barrier->mode == BarrierDetails::Mode::Sync;
  if (const auto* call = op.find_details<CallDetails>())
    return program.get_function(call->callee).ptx_function->name.contains("sync");
  return op.kind == OpKind::SyncWarp;
}

/// Finds the barriers in the user's source that the run reaches.
class BarrierFinder final : public Observer {
 public:
  std::map<ptx::Location, SiteSet> sites_by_line;

  void on_barrier_arrival(const Machine& machine, const BarrierArrivalEvent& event) override {
    record_barrier(machine.get_program(), event.actor);
  }
  void on_collective(const Machine& machine, const CollectiveEvent& event) override {
    if (event.kind == OpKind::SyncWarp) record_barrier(machine.get_program(), event.actor);
  }

 private:
  void record_barrier(const Program& program, const Actor& actor) {
    if (!visited_sites_.insert(actor.site).second || !program.is_user_code(actor.site)) return;
    const ptx::Location location = program.get_location(actor.site);
    const std::string line = to_lower_case(ptx::get_source_line(*program.module, location));
    const bool is_explicit_in_source = line.substr(0, line.find("//")).contains("sync");
    if (is_explicit_in_source && only_synchronizes(program, program.get_op(actor.site)))
      sites_by_line[{location.file, location.line}].insert(actor.site);
  }

  SiteSet visited_sites_;
};

Launch remove_barriers(const PreparedLaunch& prepared, const SiteSet& sites) {
  Launch launch = prepared.launch;
  // A newly decoded program has no other owner, so it is safe to modify.
  const auto program = std::const_pointer_cast<Program>(
      decode_kernel(prepared.loaded_module, launch.program->get_kernel()));
  for (const Pc site : sites) replace_with_no_op(program->ops[site.value]);
  launch.program = program;
  return launch;
}

class BarrierRemovalTester {
 public:
  explicit BarrierRemovalTester(const Launch& launch) {
    reference_runs_.emplace_back(Schedule{}, launch);
    const ExecutionCounters default_counters =
        reference_runs_.front().simulation.get_machine().get_counters();
    step_limit_ = std::min(launch.step_limit, compute_step_limit(default_counters, u64{1} << 20));
    // These schedules expose an order that only atomics or `activemask` rely on.
    for (const Schedule& schedule : make_minimal_portfolio(default_counters))
      reference_runs_.emplace_back(schedule, launch);
  }

  /// Describes the first error, warning or changed result of `launch`, from which barriers were
  /// removed.
  std::optional<std::string> find_failure(Launch launch) const {
    launch.step_limit = step_limit_;
    for (const ReferenceRun& run : reference_runs_) {
      Simulation simulation(launch, run.schedule);
      simulation.run();
      const std::vector<Finding> findings = simulation.get_findings();
      if (!findings.empty() && is_fault(findings.front()))
        return describe_finding(*launch.program, findings.front());
      const ResultDifference difference =
          compare_results(run.simulation.get_machine(), simulation.get_machine());
      if (difference.kind == ResultDifference::Kind::Other) return difference.description;
    }
    return std::nullopt;
  }

 private:
  // A run with all barriers, to compare results with.
  struct ReferenceRun {
    ReferenceRun(Schedule run_schedule, const Launch& launch)
        : schedule(std::move(run_schedule)), simulation(launch, schedule) {
      simulation.run();
    }
    Schedule schedule;
    UncheckedSimulation simulation;
  };

  static std::string describe_finding(const Program& program, const Finding& finding) {
    if (finding.locations.size() != 2 || !finding.locations.front().access) {
      std::string clause = finding.message.substr(0, finding.message.find_last_not_of('.') + 1);
      return to_lower_case(clause.substr(0, 1)) + clause.substr(1);
    }
    const auto describe_access = [&](const FindingLocation& location) {
      return fmt::format("{} on {}", location.label, format_source_line(program, location.pc));
    };
    return fmt::format("{} while {}", describe_access(finding.locations.back()),
                       describe_access(finding.locations.front()));
  }

  std::vector<ReferenceRun> reference_runs_;
  u64 step_limit_ = 0;
};

}  // namespace

std::vector<BarrierAnalysis> analyze_barriers(const PreparedLaunch& prepared) {
  BarrierFinder finder;
  UncheckedSimulation(prepared.launch, {}).run(finder);
  if (finder.sites_by_line.empty()) return {};

  const BarrierRemovalTester tester(prepared.launch);
  std::vector<BarrierAnalysis> analyses;
  SiteSet removed;
  for (const auto& [line, sites] : finder.sites_by_line) {
    SiteSet candidate_sites = removed;
    candidate_sites.insert(sites.begin(), sites.end());
    const std::optional<std::string> failure =
        tester.find_failure(remove_barriers(prepared, candidate_sites));
    if (!failure) {
      analyses.push_back(
          {line, false,
           "Without it there is no finding, and the result is unchanged. Other inputs or "
           "sizes may need it."});
      removed = std::move(candidate_sites);
    } else if (!removed.empty() && !tester.find_failure(remove_barriers(prepared, sites))) {
      analyses.push_back(
          {line, true,
           fmt::format("Without it and those above that are not needed, {}.", *failure)});
    } else {
      analyses.push_back({line, true, fmt::format("Without it, {}.", *failure)});
    }
  }
  return analyses;
}

}  // namespace lanewise::sim
