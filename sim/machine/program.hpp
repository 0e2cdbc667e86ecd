#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ptx/module.hpp"
#include "sim/machine/device_spec.hpp"
#include "sim/machine/loaded_module.hpp"
#include "sim/machine/op.hpp"

namespace lanewise::sim {

/// Bytes of a call frame's local memory.
struct FrameRange {
  u32 offset = 0;
  u32 size = 0;
};

/// An operand's description, for the checkers and the window.
struct OperandUse {
  Slot slot;
  ptx::Type type = ptx::Type::B32;
  bool is_written = false;
  /// The name of the PTX register; empty for any other operand.
  std::string_view register_name;
  /// For the address of a shared variable: its index in Program::shared_variables.
  std::optional<u32> shared_variable_index;
  /// For the address of a local variable.
  std::optional<FrameRange> local_variable;
  /// For an operand from OpBuilder::add_address_value: the constant added to it.
  i64 address_offset = 0;
  /// Identifies a register within its function, whereas several registers may share a slot.
  std::optional<u32> virtual_register;
  /// An input of arithmetic that no execution of the function can have initialized.
  bool is_undefined = false;
};

/// How the result of a register-only instruction derives from its inputs.
enum class DataFlow : u8 {
  Arithmetic,  // in any way not listed below
  Move,
  AddressConversion,
  IntegerConversion,
  FloatConversion,
  Select,   // `selp`
  Bitwise,  // each bit of the result depends on at most one bit of each input
  Add,
  Subtract,
  MultiplyAdd,
};

/// How a `wmma` shape is divided into `mma` tiles, whose fragments are consecutive in its
/// registers.
struct MatrixTiling {
  u32 tile_rows = 16;
  u32 tile_depth = 16;
  u32 row_tile_count = 1;
  u32 column_tile_count = 1;
  /// An 8x32 result is computed as its transpose, so A and B are swapped.
  bool is_transposed = false;
  /// The number of registers in each whole fragment, for `wmma.mma`.
  u32 a_register_count = 0;
  u32 b_register_count = 0;
  u32 accumulator_register_count = 0;
  u32 multiplicand_bits = 0;
};

/// Metadata of a decoded instruction that the interpreter's fast path does not need.
struct OpInfo {
  /// Null for the implicit `ret` appended to each function.
  const ptx::Instruction* instruction = nullptr;
  /// Index into Program::functions.
  u32 function_index = 0;
  /// One per Op::operands. A memory instruction has its address first.
  std::vector<OperandUse> operands;
  /// See OperandUse::virtual_register; nullopt if Op::guard is not a register.
  std::optional<u32> guard_virtual_register;
  DataFlow data_flow = DataFlow::Arithmetic;
  /// An operand is `%clock` or another special register that tells the time.
  bool reads_clock = false;
  /// The Program::shared_variables entry that the address derives from, if there is exactly one.
  std::optional<u32> shared_variable_index;
  /// The same for the mbarrier of a bulk copy.
  std::optional<u32> mbarrier_variable_index;
  /// The local array that the address derives from, if there is exactly one and the frame has
  /// others.
  std::optional<FrameRange> local_array;
  /// `ld.global.nc`.
  bool is_non_coherent_load = false;
  /// A strong read in a loop whose exit depends on the value read, such as a wait for a flag.
  bool is_polling_read = false;
  /// For OpKind::Unsupported.
  std::string unsupported_reason;
  /// For an instruction with an operand that is a special register, or a register wider than its
  /// type. Such operands are copied through scratch.
  struct OperandStaging {
    ComputeHandler compute_handler = nullptr;
    /// An operand staged in scratch: its special register, if any, or the slot of its real
    /// register.
    struct StagedOperand {
      u32 operand_index = 0;
      std::optional<SpecialRegisterId> special_register;
      Slot register_slot;
    };
    std::vector<StagedOperand> staged_operands;
  } staging;
  /// For OpKind::WarpWide: runs once all live lanes of the warp have arrived.
  EffectHandler warp_wide_handler = nullptr;
  MatrixTiling tiling;
  /// An argument or a result of a call.
  struct CallValue {
    std::optional<Slot> slot;
    /// The offset in the frame's local memory, when there is no slot.
    u32 offset = 0;
    u32 size = 0;
  };
  std::vector<CallValue> arguments;
  std::vector<CallValue> results;
  /// For `brx.idx`: the jump table.
  std::vector<Pc> branch_targets;

  /// For display. Code that depends on the instruction uses its decoded fields instead.
  std::string_view get_mnemonic() const {
    return instruction != nullptr ? instruction->mnemonic : "ret";
  }
  /// The slot of an operand or, if the operand is staged, of its real register.
  Slot get_unstaged_slot(std::size_t operand_index) const;
};

/// The bytes that a call frame occupies in each register file, and in each lane's local memory.
/// Also used for the base offsets of a frame.
struct FrameSize {
  u32 narrow = 0;
  u32 wide = 0;
  u32 predicate = 0;
  u32 local = 0;

  friend bool operator==(const FrameSize&, const FrameSize&) = default;
};

/// The kernel, or a function that it may call.
struct DecodedFunction {
  const ptx::Function* ptx_function = nullptr;
  Pc entry;
  FrameSize frame_size;
  u32 local_alignment = 16;
  /// Some path reads a register before writing it, and so observes its initial value of zero.
  bool reads_uninitialized_register = false;
  std::vector<OpInfo::CallValue> parameters;
  std::vector<OpInfo::CallValue> results;
};

/// A variable with its offset and size in the shared or parameter state space.
struct VariableLayout {
  const ptx::Variable* variable = nullptr;
  u32 offset = 0;
  /// 0 for an `extern __shared__` array, whose size is Launch::dynamic_shared_bytes.
  u32 size = 0;

  bool is_dynamic() const { return size == 0; }
};

/// The H100 reserves the first kilobyte of shared memory.
inline constexpr u32 kSharedStart = kDeviceSpec.reserved_shared_bytes_per_block;

/// The maximum local memory of one thread.
inline constexpr u32 kMaxLocalBytes = kDeviceSpec.max_local_bytes_per_thread;

struct alignas(64) CacheLine {
  std::array<std::byte, 64> bytes{};
};

/// A kernel, decoded once and shared by all its launches. Ops point into it, so it never moves.
struct Program {
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  std::shared_ptr<const ptx::Module> module;
  std::vector<Op> ops;
  std::vector<OpInfo> op_infos;
  /// The kernel comes first.
  std::vector<DecodedFunction> functions;
  /// For each of Module::functions, its id if it was decoded.
  std::vector<std::optional<FunctionId>> function_ids;
  std::vector<Slot> operand_slots;
  std::vector<CacheLine> constant_pool;
  CpuLevel cpu_level = CpuLevel::Baseline;

  std::vector<VariableLayout> parameters;
  u32 parameter_bytes = 0;
  /// The shared variables that the kernel uses. All dynamic ones start at `dynamic_shared_start`.
  std::vector<VariableLayout> shared_variables;
  u32 dynamic_shared_start = kSharedStart;
  /// Cooperative groups keep the state of large tiles below kSharedStart.
  bool uses_reserved_shared = false;
  /// The kernel uses the clock or the device heap, whose state depends on every earlier block.
  bool depends_on_earlier_blocks = false;
  /// Some OperandUse::is_undefined is set.
  bool has_undefined_operands = false;

  const ptx::Function& get_kernel() const { return *functions.front().ptx_function; }
  const DecodedFunction& get_function(FunctionId id) const { return functions[id.value]; }
  const Op& get_op(Pc pc) const { return ops[pc.value]; }
  const OpInfo& get_op_info(Pc pc) const { return op_infos[pc.value]; }
  /// The source location of an instruction; its line is 0 if unknown.
  ptx::Location get_location(Pc pc) const;
  /// Whether a source line is in user code rather than in a library header.
  bool is_user_location(ptx::Location location) const;
  bool is_user_code(Pc pc) const { return is_user_location(get_location(pc)); }
};

/// Decodes a kernel of the module and every function that it may call. An unsupported instruction
/// becomes an op that faults if it executes.
std::shared_ptr<const Program> decode_kernel(const LoadedModule& loaded_module,
                                             const ptx::Function& kernel,
                                             CpuLevel cpu_level = detect_cpu_level());

}  // namespace lanewise::sim
