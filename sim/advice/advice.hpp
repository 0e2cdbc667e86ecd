#pragma once

#include "sim/advice/advice_request.hpp"
#include "sim/advice/barrier_analysis.hpp"
#include "sim/advice/race_fixer.hpp"
#include "sim/advice/shared_layout_search.hpp"

namespace lanewise::sim {

/// The advice for one launch, all of it derived from additional runs.
struct Advice {
  std::optional<VerifiedFix> fix;
  std::vector<BarrierAnalysis> barriers;
  std::vector<LayoutSuggestion> layouts;

  bool empty() const { return !fix && barriers.empty() && layouts.empty(); }
};

/// `setup` gives the source file and the options that the launch was compiled from.
Advice compute_advice(const PreparedLaunch& prepared, const LaunchSetup& setup,
                      AdviceRequest request, ProgressToken* progress_token = nullptr);

}  // namespace lanewise::sim
