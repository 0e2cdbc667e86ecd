#include "sim/check/perf/access_cost_checker.hpp"

#include <algorithm>
#include <utility>

namespace lanewise::sim {

void AccessCostChecker::join(Checker& fork, u64 start_step) {
  Checker::join(fork, start_step);
  std::vector<AccessCost>& fork_costs = static_cast<AccessCostChecker&>(fork).cost_by_site_;
  for (Pc site; site.value < fork_costs.size(); ++site.value)
    add_cost(site, std::exchange(fork_costs[site.value], {}));
}

bool AccessCostChecker::has_all_notes(std::span<const SiteTotal> totals) const {
  return std::ranges::all_of(totals, [&](const SiteTotal& total) {
    return total.inefficient_count == 0 || has_note(*program_, kind_, total.first_entry.pc);
  });
}

void AccessCostChecker::add_site_totals(std::span<const SiteTotal> totals) {
  for (const SiteTotal& total : totals) {
    add_cost(total.first_entry.pc, {total.get_cost(), total.get_ideal_cost()});
    if (total.inefficient_count != 0)
      log_.add_note_occurrences(*program_, kind_, total.first_entry.pc, total.inefficient_count);
  }
}

AccessCostChecker::AccessCost AccessCostChecker::get_line_cost(const Finding& finding) const {
  const SourceLine line(*program_, finding.locations.front().pc);
  AccessCost sum;
  for (Pc pc; pc.value < cost_by_site_.size(); ++pc.value) {
    if (SourceLine(*program_, pc) != line) continue;
    sum.actual += cost_by_site_[pc.value].actual;
    sum.ideal += cost_by_site_[pc.value].ideal;
  }
  return sum;
}

}  // namespace lanewise::sim
