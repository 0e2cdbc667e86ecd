#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include <doctest/doctest.h>

#include "sim/check/finding.hpp"

namespace lanewise::test {

/// The texts with which the message of a finding of `kind` may start.
inline std::vector<std::string_view> get_fault_classes(sim::FindingKind kind) {
  using enum sim::FindingKind;
  switch (kind) {
    case SharedRace: return {"Data race on shared "};
    case GlobalRace: return {"Data race on global "};
    case LockstepReliance: return {"Implicit warp synchronization"};
    case BarrierDivergence: return {"Barrier divergence: ", "Invalid barrier: "};
    case WarpMask: return {"Invalid warp mask: "};
    case Deadlock: return {"Deadlock: ", "Livelock: "};
    case UninitRead: return {"Uninitialized read of ", "Use of uninitialized value: "};
    case OutOfBounds: return {"Out-of-bounds "};
    case Misaligned: return {"Misaligned address: "};
    case AsyncHazard: return {"Asynchronous copy hazard: "};
    case NonCoherentLoad: return {"Non-coherent load of "};
    case SharedAlias: return {"Shared memory aliasing: "};
    case BankConflict: return {"Shared memory bank conflict: "};
    case Uncoalesced: return {"Uncoalesced global memory access: "};
    case Divergence: return {"Warp divergence: "};
    case ScheduleDependent: return {"Schedule-dependent result: "};
    case Assertion: return {"Assertion failed: "};
    case Trap: return {"Trap: "};
    case StackOverflow: return {"Stack overflow: "};
    case StepLimit: return {"Step limit exceeded: "};
    case Unsupported: return {"Unsupported instruction: "};
    default: return {};
  }
}

/// Checks that the message of `finding` is a fault class, a colon and the rest of one sentence.
inline void check_fault_class(const sim::Finding& finding) {
  INFO(get_name(finding.kind), ": ", finding.message);
  CHECK(std::ranges::any_of(get_fault_classes(finding.kind), [&](std::string_view fault_class) {
    return finding.message.starts_with(fault_class);
  }));
  CHECK(finding.message.contains(": "));
  CHECK(finding.message.ends_with('.'));
}

}  // namespace lanewise::test
