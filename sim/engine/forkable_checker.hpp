#pragma once

#include <memory>

#include "sim/check/checker.hpp"

namespace lanewise::sim {

/// A checker that its owner adds to one run, outside the CheckerSet.
class ForkableChecker : public Checker {
 public:
  /// Returns a new checker for later blocks, to be passed to `join`. Called on any thread.
  virtual std::unique_ptr<ForkableChecker> fork() const = 0;
};

}  // namespace lanewise::sim
