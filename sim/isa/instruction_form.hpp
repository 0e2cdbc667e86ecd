#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ptx/mnemonic.hpp"
#include "ptx/types.hpp"
#include "sim/isa/cpu_dispatch.hpp"
#include "sim/isa/registers.hpp"

namespace lanewise::sim {

/// Executes an instruction that only reads and writes registers. A destination may share a slot
/// with a source. `active` is never empty, and inactive lanes keep their values.
using ComputeHandler = void (*)(const Registers& registers, const Slot* operands, u32 modifiers,
                                LaneMask active);

/// Like ComputeHandler, for several warps. `registers` is indexed by warp.
using BlockComputeHandler = void (*)(const Registers* registers, const Slot* operands,
                                     u32 modifiers, const BlockMask& active);

struct ComputeHandlers {
  ComputeHandler warp = nullptr;
  /// Null for a rare instruction, which has no block-batched handler.
  BlockComputeHandler block = nullptr;
};

struct OperandInfo {
  ptx::Type type = ptx::Type::B32;
  bool is_destination = false;
};

/// A register-only instruction with specific modifiers and types, resolved to its handlers.
struct InstructionForm {
  ComputeHandler handler = nullptr;
  BlockComputeHandler block_handler = nullptr;
  /// Passed to the handler, for modifiers that are too rare to have a specialized handler.
  u32 modifiers = 0;
  /// In source order, with vectors and `a|b` pairs flattened.
  std::vector<OperandInfo> operands;
  /// The carry flag is a predicate. Its slot is appended to the operands: first as a source, then
  /// as a destination.
  bool reads_carry = false;
  bool writes_carry = false;
  /// Reads operands from all 32 lanes, as `mma` does, so the entire warp must execute it together.
  bool is_warp_wide = false;
};

/// Looks up `mnemonic` in the opcode table. Returns std::nullopt if it is unsupported or not a
/// register-only instruction. `widths` has one entry per operand in the PTX text: 1, or the number
/// of elements of a vector or pair.
std::optional<InstructionForm> select_form(ptx::Mnemonic mnemonic, std::span<const u32> widths,
                                           CpuLevel level);

/// Returns the new value of a memory location under `atom` or `red`. Only `cas` uses `c`.
using AtomicUpdate = u64 (*)(u64 old, u64 b, u64 c, ptx::Space space);

/// Consumes the operation (and `noftz`) from `mnemonic`. Returns null if the operation is not
/// supported on `type`.
AtomicUpdate select_atomic_update(ptx::Mnemonic& mnemonic, ptx::Type type);

}  // namespace lanewise::sim
