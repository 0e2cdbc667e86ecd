#pragma once

#include <string_view>

#include "tests/sim/isa/probe/operand_generator.hpp"

namespace lanewise::sim::probe {

/// Executes one instruction, with a separate register for each operand.
class InstructionHarness {
 public:
  /// Throws if the form is not supported.
  InstructionHarness(std::string_view mnemonic, std::span<const u32> widths, CpuLevel level);

  /// Sources and results are each numbered from 0, with the carry flag last.
  void set_source(u32 index, const u64* lanes);

  void get_result(u32 index, u64* lanes);

  /// Makes `result` share the register of `source`, if both are in the same register file.
  void alias_result_to_source(u32 result, u32 source);
  void run(LaneMask active, u32 repeat_count = 1);

 private:
  static constexpr u32 kMaxOperands = 32;

  Registers get_registers();

  alignas(64) std::array<Row<u64>, kMaxOperands> storage_{};
  InstructionForm form_;
  std::vector<Slot> slots_;
  std::vector<u32> sources_, results_;
};

/// Returns a harness loaded with one warp of the random operands of `test_case`.
InstructionHarness make_loaded_harness(const InstructionTestCase& test_case, CpuLevel level);

/// Returns the simulator's results for get_test_operands(test_case), each truncated to
/// get_register_size bytes.
ValueColumns simulate_test_case(const InstructionTestCase& test_case, CpuLevel level);

std::vector<CpuLevel> get_supported_cpu_levels();

}  // namespace lanewise::sim::probe
