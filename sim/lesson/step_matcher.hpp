#pragma once

#include <span>

#include "sim/machine/machine.hpp"
#include "sim/scenario/beat.hpp"

namespace lanewise::sim {

/// Returns null for an event that has no actor, such as a barrier release.
const Actor* get_event_actor(const Event& event);

/// Returns the source line without its indentation, or an empty string if the source is
/// unavailable.
std::string_view get_line_text(const Program& program, ptx::Location location);

/// Returns the first of one step's `events` that matches `selector`, or null. Selectors of the
/// launch, the finish and findings match no event.
const Event* find_matching_event(const StepSelector& selector, const Program& program,
                                 std::span<const Event> events);

bool matches_finding(const StepSelector& selector, const Program& program, const Finding& finding);

/// Returns text such as `shared-read at "tile[t]" in warp 1`.
std::string describe_selector(const StepSelector& selector);

}  // namespace lanewise::sim
