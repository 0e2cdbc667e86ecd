#pragma once

#include "sim/check/finding.hpp"
#include "sim/check/uninit/poison_state.hpp"
#include "sim/machine/launch.hpp"

namespace lanewise::sim {

/// A use of an uninitialized value that is reported as an error.
struct PoisonUse {
  enum class Kind : u8 { Branch, Addressing, Store, Atomic, Printf };

  Kind kind = Kind::Branch;
  /// Has exactly one lane when it is reported.
  Actor actor;
  /// The global address, for a store or an atomic update.
  Address target;
};

/// Fills in `finding` with the origin and the use of an uninitialized value.
void describe_uninit_use(const Launch& launch, const PoisonOrigin& origin, const PoisonUse& use,
                         Finding& finding);

}  // namespace lanewise::sim
