#pragma once

#include <span>
#include <vector>

#include "sim/check/checker.hpp"

namespace lanewise::sim {

/// Base class that sums the actual and ideal cost (wavefronts or sectors) of each source line's
/// accesses, and reports a note for each line with an inefficient access.
class AccessCostChecker : public Checker {
 public:
  void join(Checker& fork, u64 start_step) override;

 protected:
  struct AccessCost {
    u64 actual = 0;
    u64 ideal = 0;
  };

  AccessCostChecker(const Launch& launch, FindingKind kind)
      : program_(launch.program), kind_(kind), cost_by_site_(program_->ops.size()) {}

  /// Adds the cost of `event`. Returns a note to fill in if it is the first inefficient access of
  /// its source line; otherwise returns null.
  Finding* record_access(const Machine& machine, const AccessEvent& event) {
    if (event.kind == AccessKind::Atomic) return nullptr;
    add_cost(event.actor.site, {event.cost, event.ideal_cost});
    return event.is_inefficient
               ? log_.record_occurrence(machine, kind_, Severity::Note, event.actor.site)
               : nullptr;
  }
  /// Whether every site in `totals` that has an inefficient access already has a note.
  bool has_all_notes(std::span<const SiteTotal> totals) const;
  void add_site_totals(std::span<const SiteTotal> totals);
  AccessCost get_line_cost(const Finding& finding) const;

 private:
  void add_cost(Pc site, AccessCost increment) {
    AccessCost& cost = cost_by_site_[site.value];
    cost.actual += increment.actual;
    cost.ideal += increment.ideal;
  }

  std::shared_ptr<const Program> program_;
  FindingKind kind_;
  std::vector<AccessCost> cost_by_site_;
};

}  // namespace lanewise::sim
