#pragma once

#include <functional>

#include "sim/machine/launch.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

/// The number of ways in which `schedule` differs from the default schedule.
u32 count_decisions(const Schedule& schedule);

/// Lower for a schedule that is easier to understand.
u32 compute_complexity(const Schedule& schedule);

/// Returns the simplest schedule found for which `is_failing` is true. It must be true for
/// `schedule`.
Schedule shrink_schedule(const Launch& launch, Schedule schedule,
                         const std::function<bool(const Schedule&)>& is_failing);

}  // namespace lanewise::sim
