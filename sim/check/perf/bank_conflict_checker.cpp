#include <fmt/format.h>

#include "sim/check/name_formatting.hpp"
#include "sim/check/perf/access_cost_checker.hpp"

namespace lanewise::sim {
namespace {

// Reports a note for each source line whose shared loads and stores have bank conflicts.
class BankConflictChecker final : public AccessCostChecker {
 public:
  explicit BankConflictChecker(const Launch& launch)
      : AccessCostChecker(launch, FindingKind::BankConflict) {}
  void subscribe(Subscribers& subscribers) override { subscribers.shared_accesses.push_back(this); }

  void on_access(const Machine& machine, const AccessEvent& event) override;
  bool can_accept_trace(const Machine& machine, const BlockTrace& trace) override;
  void commit_trace(const Machine& machine, const BlockTrace& trace) override;
  // Sets the message of `finding` from the current totals of its source line.
  bool finalize_finding(Finding& finding) const override;
};

void BankConflictChecker::on_access(const Machine& machine, const AccessEvent& event) {
  Finding* finding = record_access(machine, event);
  if (finding == nullptr) return;

  const Launch& launch = machine.get_launch();
  const auto array = find_array(launch, event.space, event.min_offset, event.actor.pc);
  finding->locations = {make_finding_location(
      machine.get_program(), event.actor,
      fmt::format("warp {} {} {} in {} wavefronts instead of {}", event.actor.warp.value,
                  get_access_verb(event.kind), array ? array->get_name() : "shared memory",
                  event.cost, event.ideal_cost))};
  finding->reason = fmt::format(
      "Shared memory has {} of {} bytes, and each serves one word per wavefront. Accesses to "
      "different words of one bank are serialized.",
      format_count(launch.bank_layout.bank_count, "bank"), launch.bank_layout.width_bytes);
  finding->fix =
      "Make consecutive lanes access consecutive elements, or pad the rows so that the elements of "
      "a column are in different banks.";
}

bool BankConflictChecker::can_accept_trace(const Machine& /*machine*/, const BlockTrace& trace) {
  return trace.private_traces_match_previous || has_all_notes(trace.shared_totals);
}

void BankConflictChecker::commit_trace(const Machine& /*machine*/, const BlockTrace& trace) {
  add_site_totals(trace.shared_totals);
}

bool BankConflictChecker::finalize_finding(Finding& finding) const {
  const AccessCost line_cost = get_line_cost(finding);
  finding.message = fmt::format(
      "Shared memory bank conflict: this line's accesses take {} wavefronts instead of {}.",
      line_cost.actual, line_cost.ideal);
  return true;
}

}  // namespace

PolymorphicChecker make_bank_conflict_checker(const Launch& launch, const EnabledChecks& checks) {
  if (!checks.contains(FindingKind::BankConflict)) return {};
  return BankConflictChecker(launch);
}

}  // namespace lanewise::sim
