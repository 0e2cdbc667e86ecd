#pragma once

#include <vector>

#include "tests/sim/isa/probe/instruction_test_case.hpp"

namespace lanewise::sim::probe {

/// The number of operand sets that each form is tested with, one per thread.
inline constexpr u32 kInputCount = 4096;

/// No type has more edge values than this.
inline constexpr u32 kMaxEdgeValues = 52;

/// `lop3` accepts its truth table only as an immediate. This one is asymmetric in its operands.
inline constexpr u32 kTruthTable = 0x4E;

/// kInputCount values for the first operand, then kInputCount for the next, and so on.
using ValueColumns = std::vector<u64>;

/// Returns every combination of the edge values of the first two sources, followed by seeded random
/// values. Changing them invalidates h100.record.
const ValueColumns& get_test_operands(const InstructionTestCase& test_case);

}  // namespace lanewise::sim::probe
