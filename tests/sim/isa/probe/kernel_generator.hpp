#pragma once

#include <span>
#include <string>

#include "tests/sim/isa/probe/instruction_test_case.hpp"

namespace lanewise::sim::probe {

inline constexpr u32 kThreadsPerBlock = 128;

/// Generates PTX with a kernel `form_N(const u64* sources, u64* results)` for the Nth test case.
/// Thread i computes input i of the columns, and stores only as many bytes as the result register
/// has.
std::string generate_ptx_module(std::span<const InstructionTestCase> test_cases);

}  // namespace lanewise::sim::probe
