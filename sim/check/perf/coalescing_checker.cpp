#include <algorithm>

#include <fmt/format.h>

#include "sim/check/name_formatting.hpp"
#include "sim/check/perf/access_cost_checker.hpp"

namespace lanewise::sim {
namespace {

// Reports a note for each source line whose global loads and stores are uncoalesced: they touch
// more sectors than their bytes need.
class CoalescingChecker final : public AccessCostChecker {
 public:
  explicit CoalescingChecker(const Launch& launch)
      : AccessCostChecker(launch, FindingKind::Uncoalesced) {}
  void subscribe(Subscribers& subscribers) override { subscribers.global_accesses.push_back(this); }

  void on_access(const Machine& machine, const AccessEvent& event) override;
  bool can_accept_trace(const Machine& machine, const BlockTrace& trace) override;
  void commit_trace(const Machine& machine, const BlockTrace& trace) override;
  // Sets the message of `finding` from the current totals of its source line.
  bool finalize_finding(Finding& finding) const override;
};

void CoalescingChecker::on_access(const Machine& machine, const AccessEvent& event) {
  Finding* finding = record_access(machine, event);
  if (finding == nullptr) return;

  const auto array =
      find_array(machine.get_launch(), event.space, event.base.value + event.min_offset);
  finding->locations = {make_finding_location(
      machine.get_program(), event.actor,
      fmt::format("warp {} {} {} in {} sectors instead of {}", event.actor.warp.value,
                  get_access_verb(event.kind), array ? array->get_name() : "global memory",
                  event.cost, event.ideal_cost))};
  finding->reason = fmt::format(
      "Global memory is transferred in sectors of {} bytes, even if a warp uses only some of their "
      "bytes.",
      kSectorBytes);
  finding->fix =
      "Make consecutive lanes access consecutive elements: index the last dimension with "
      "threadIdx.x, use a structure of arrays, or stage the data through shared memory.";
}

bool CoalescingChecker::can_accept_trace(const Machine& /*machine*/, const BlockTrace& trace) {
  return std::ranges::all_of(trace.allocation_traces, [&](const AllocationTrace& allocation_trace) {
    return allocation_trace.matches_previous || has_all_notes(allocation_trace.totals);
  });
}

void CoalescingChecker::commit_trace(const Machine& /*machine*/, const BlockTrace& trace) {
  for (const AllocationTrace& allocation_trace : trace.allocation_traces)
    add_site_totals(allocation_trace.totals);
}

bool CoalescingChecker::finalize_finding(Finding& finding) const {
  const AccessCost line_cost = get_line_cost(finding);
  finding.message = fmt::format(
      "Uncoalesced global memory access: this line's accesses transfer {} sectors instead of {}.",
      line_cost.actual, line_cost.ideal);
  return true;
}

}  // namespace

PolymorphicChecker make_coalescing_checker(const Launch& launch, const EnabledChecks& checks) {
  if (!checks.contains(FindingKind::Uncoalesced)) return {};
  return CoalescingChecker(launch);
}

}  // namespace lanewise::sim
