#include "sim/explore/difference_classifier.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/check/finding_filters.hpp"
#include "sim/explore/read_differences.hpp"
#include "sim/explore/result_difference.hpp"
#include "sim/explore/schedule_portfolio.hpp"
#include "sim/explore/unchecked_simulation.hpp"

namespace lanewise::sim {
namespace {

using DifferenceKind = ResultDifference::Kind;

std::optional<Finding> find_first_fault(const Simulation& simulation) {
  std::vector<Finding> findings = simulation.get_findings();
  if (findings.empty() || !is_fault(findings.front())) return std::nullopt;
  return std::move(findings.front());
}

class DifferenceClassifier {
 public:
  DifferenceClassifier(const Launch& launch, const Simulation& reference, const Schedule& schedule,
                       const Simulation& other, ResultDifference difference)
      : launch_(launch),
        reference_(reference),
        other_(other),
        difference_(std::move(difference)),
        reference_fault_(find_first_fault(reference)),
        other_fault_(find_first_fault(other)),
        read_differences_(find_read_differences(launch, schedule, reference_fault_ || other_fault_,
                                                difference_.memory_location)) {}

  Finding classify() const {
    if (difference_.kind == DifferenceKind::Rounding && read_differences_.any_atomic)
      return make_atomic_order_finding();
    if (difference_.kind == DifferenceKind::Reordered && read_differences_.order_dependent_atomic)
      return make_atomic_order_finding();
    if (reference_fault_) return make_consequence_finding(*reference_fault_);
    if (!read_differences_.active_masks.empty() && is_unexplained_by_atomics())
      return make_active_mask_finding();
    if (other_fault_) return make_consequence_finding(*other_fault_);
    if (read_differences_.nondeterministic_op) {
      return make_finding(
          FindingKind::ScheduleDependent, Severity::Note, {read_differences_.nondeterministic_op},
          "The clock and the addresses from malloc differ from one run to the next.");
    }
    if (read_differences_.order_dependent_atomic) return make_atomic_order_finding();
    if (read_differences_.volatile_read || read_differences_.is_last_write_volatile)
      return make_volatile_finding();
    if (read_differences_.any_atomic) return make_atomic_order_finding();
    return make_finding(FindingKind::ScheduleDependent, Severity::Warning,
                        {read_differences_.last_write},
                        "No atomic explains the difference. Look for a data race that is "
                        "suppressed or not checked.");
  }

 private:
  Finding make_finding(FindingKind kind, Severity severity,
                       const std::vector<std::optional<FindingLocation>>& locations,
                       std::string reason, std::string fix = "") const {
    Finding finding{.kind = kind,
                    .severity = severity,
                    .message = fmt::format("{}: under another legal schedule, {}.",
                                           kind == FindingKind::LockstepReliance
                                               ? "Implicit warp synchronization"
                                               : "Schedule-dependent result",
                                           difference_.description),
                    .reason = std::move(reason),
                    .fix = std::move(fix),
                    .memory_location = difference_.memory_location};
    for (const std::optional<FindingLocation>& location : locations) {
      if (location) finding.locations.push_back(*location);
    }
    return finding;
  }

  bool has_different_counters(const Machine& machine) const {
    return std::ranges::any_of(read_differences_.atomic_counters, [&](const auto& counter) {
      const auto read_counter = [&](const GlobalMemory& memory) {
        std::vector<std::byte> bytes(counter.second);
        if (memory.contains_range(counter.first, bytes.size())) memory.read(counter.first, bytes);
        return bytes;
      };
      return read_counter(machine.get_memory()) !=
             read_counter(reference_.get_machine().get_memory());
    });
  }

  // An atomic counter may assign its values to threads in any order, but warp divergence should not
  // change its final value.
  bool is_unexplained_by_atomics() const {
    if (read_differences_.nondeterministic_op || difference_.kind == DifferenceKind::Rounding)
      return false;
    if (!read_differences_.order_dependent_atomic) return true;
    return has_different_counters(other_.get_machine()) &&
           std::ranges::none_of(make_converged_schedules(), [&](const Schedule& schedule) {
             UncheckedSimulation simulation(launch_, schedule);
             simulation.run();
             return has_different_counters(simulation.get_machine());
           });
  }

  Finding make_atomic_order_finding() const {
    return make_finding(
        FindingKind::ScheduleDependent, Severity::Note,
        {read_differences_.order_dependent_atomic ? read_differences_.order_dependent_atomic
                                                  : read_differences_.any_atomic},
        difference_.kind == DifferenceKind::Rounding
            ? "Floating-point addition is not associative, and atomics take effect in any order."
        : difference_.kind == DifferenceKind::Reordered
            ? "The values are the same but permuted, because atomics take effect in any order."
            : "Atomics take effect in any order. That is legal, and a bug only if the program "
              "depends on one order.");
  }

  Finding make_consequence_finding(const Finding& fault) const {
    std::optional<FindingLocation> location = read_differences_.first_read;
    if (!location && !fault.locations.empty()) location = fault.locations.back();
    return make_finding(FindingKind::ScheduleDependent, Severity::Error, {location},
                        fmt::format("A GPU may choose this schedule too. Fix the {} finding first.",
                                    get_name(fault.kind)));
  }

  Finding make_active_mask_finding() const {
    constexpr std::size_t kMaxReportedLines = 3;
    const auto lines =
        std::span(read_differences_.active_masks)
            .first(std::min(read_differences_.active_masks.size(), kMaxReportedLines));
    return make_finding(
        FindingKind::LockstepReliance, Severity::Warning, {lines.rbegin(), lines.rend()},
        "__activemask() returns the lanes that are currently converged, not all lanes that take "
        "this path. Since Volta, lanes may diverge anywhere and need not reconverge.",
        "Compute the mask before the lanes diverge, as in __ballot_sync(0xffffffff, i < n), and "
        "pass that; or keep every lane in the loop and use the full mask.");
  }

  Finding make_volatile_finding() const {
    const bool is_within_warp = !read_differences_.warps_share_volatile;
    return make_finding(
        is_within_warp ? FindingKind::LockstepReliance : FindingKind::ScheduleDependent,
        Severity::Warning,
        {read_differences_.volatile_read ? read_differences_.volatile_read
                                         : read_differences_.last_write},
        "volatile prevents the compiler from removing loads and stores, but it neither "
        "synchronizes threads nor makes an update atomic.",
        is_within_warp ? "Put __syncwarp() between the accesses, or use an atomic."
                       : "Use an atomic, or order the accesses with a barrier.");
  }

  const Launch& launch_;
  const Simulation& reference_;
  const Simulation& other_;
  ResultDifference difference_;
  std::optional<Finding> reference_fault_;
  std::optional<Finding> other_fault_;
  ReadDifferences read_differences_;
};

}  // namespace

std::optional<Finding> classify_result_difference(const Launch& launch, const Simulation& reference,
                                                  const Schedule& schedule,
                                                  const Simulation& other) {
  ResultDifference difference = compare_results(reference.get_machine(), other.get_machine());
  if (difference.kind == DifferenceKind::None || other.get_machine().get_fault() ||
      reference.get_machine().get_fault())
    return std::nullopt;
  std::vector<Finding> findings = {
      DifferenceClassifier(launch, reference, schedule, other, std::move(difference)).classify()};
  findings.front().step = other.get_step_count();
  apply_suppressions(*launch.program->module, std::nullopt, findings);
  if (findings.empty()) return std::nullopt;
  return std::move(findings.front());
}

}  // namespace lanewise::sim
