#include "sim/advice/advice.hpp"

namespace lanewise::sim {

Advice compute_advice(const PreparedLaunch& prepared, const LaunchSetup& setup,
                      AdviceRequest request, ProgressToken* progress_token) {
  Advice advice;
  if (request.fix)
    advice.fix = find_race_fix(prepared, setup.source, setup.compile_options, progress_token);
  if (request.barriers) advice.barriers = analyze_barriers(prepared);
  if (request.layouts) advice.layouts = suggest_layouts(prepared.launch);
  return advice;
}

}  // namespace lanewise::sim
