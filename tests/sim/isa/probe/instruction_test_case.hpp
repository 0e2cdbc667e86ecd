#pragma once

#include <string>
#include <vector>

#include "sim/isa/opcode_table.hpp"

namespace lanewise::sim::probe {

/// One supported form of an instruction, to be run on the simulator and on a GPU.
struct InstructionTestCase {
  /// Unique: the mnemonic, then the operands' widths if any is a vector or pair.
  std::string name;
  std::string mnemonic;
  /// The opcode and types. The test cases of a family share a digest.
  std::string family;
  std::vector<u32> widths;
  /// Flattened, with the carry flag last. An atomic's sources are the old value in memory and the
  /// operands, and its result is the new value in memory.
  std::vector<ptx::Type> source_types, result_types;
  /// Null for an atomic.
  const OpcodeRule* rule = nullptr;
  /// Only for an atomic.
  AtomicUpdate atomic_update = nullptr;
  ptx::Space space = ptx::Space::Global;

  ErrorBound get_error_bound() const { return rule != nullptr ? rule->error_bound : ErrorBound{}; }
};

/// Every form of the opcode table and every atomic update, sorted by name.
const std::vector<InstructionTestCase>& get_all_test_cases();

/// The size in bytes of the register that holds a value of `type`; 1 for a predicate.
u32 get_register_size(ptx::Type type);

}  // namespace lanewise::sim::probe
