#pragma once

#include <map>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "ptx/mnemonic.hpp"
#include "sim/machine/program.hpp"

namespace lanewise::sim {

/// Thrown while decoding an instruction, which then faults if it ever executes. The message gives
/// the reason.
class UnsupportedInstruction : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The state space, address and size of a variable.
struct VariableSymbol {
  ptx::Space space = ptx::Space::Global;
  u64 address = 0;
  u32 size = 0;
  bool is_frame_relative = false;
  std::optional<u32> shared_variable_index;
};

/// The state that all instructions of a program share while it is decoded.
struct DecodeContext {
  Program& program;
  std::unordered_map<const ptx::Variable*, VariableSymbol> symbols;
  std::map<std::pair<u64, bool>, u32> constant_offsets;

  /// Returns the slot of a constant pool row that has `value` in every lane, adding the row if
  /// needed.
  Slot intern_constant(u64 value, bool is_wide);
};

/// The scratch file has one row for each staged operand, and one for discarded results (`_`).
inline constexpr u32 kMaxStagedOperands = 8;
inline constexpr u32 kScratchRowBytes = sizeof(Row<u64>);
inline constexpr Slot kSinkSlot{kMaxStagedOperands * kScratchRowBytes, RegisterFile::Scratch};

inline constexpr ptx::Operand kZeroOperand{.kind = ptx::Operand::Kind::Integer};

/// A modifier without its dot, and what it decodes to.
template <class T>
struct ModifierChoice {
  std::string_view name;
  T value;
};

/// Builds the Op and OpInfo of one PTX instruction. Until registers are allocated, Slot::offset is
/// a virtual register number: twice the register's index, plus one for the upper half of a .b128.
class OpBuilder {
 public:
  OpBuilder(DecodeContext& decode_context, u32 function_index);
  void begin_instruction(const ptx::Instruction& instruction);

  DecodeContext& context;
  const ptx::Function& function;
  Pc entry;
  ptx::Mnemonic mnemonic{""};
  Op op;
  OpInfo info;

  CpuLevel get_cpu_level() const { return context.program.cpu_level; }
  u32 get_operand_count() const { return static_cast<u32>(operands_.size()); }
  /// Throws UnsupportedInstruction unless the operand count is in [`min_count`, `max_count`].
  void expect_operand_count(u32 min_count, u32 max_count) const;
  const ptx::Operand& get_operand(u32 index) const;
  /// Returns the elements of a vector or pair, the halves of a .b128 register, or else the operand
  /// itself.
  std::vector<ptx::Operand> flatten_operand(const ptx::Operand& operand) const;

  // Each consume_ function removes modifiers from `mnemonic`. Unless it returns an optional, it
  // throws UnsupportedInstruction if they are missing.

  /// The value of the leftmost modifier that is one of `choices`.
  template <class T>
  std::optional<T> consume_choice(std::initializer_list<ModifierChoice<T>> choices) {
    for (const std::string_view modifier : mnemonic.get_remaining_modifiers()) {
      for (const ModifierChoice<T>& choice : choices) {
        if (choice.name == modifier && mnemonic.consume_modifier(modifier)) return choice.value;
      }
    }
    return std::nullopt;
  }
  template <class T>
  T consume_required_choice(std::initializer_list<ModifierChoice<T>> choices) {
    if (const std::optional<T> value = consume_choice(choices)) return *value;
    std::vector<std::string_view> names;
    for (const ModifierChoice<T>& choice : choices) names.push_back(choice.name);
    throw_missing_modifier(names);
  }
  void consume_required(std::initializer_list<std::string_view> modifiers);
  ptx::Type consume_type();
  ptx::Type consume_type(std::initializer_list<ptx::Type> supported_types);
  std::optional<ptx::Space> consume_space();
  ptx::Space consume_required_space();
  /// Sets Op::ordering and Op::scope from optional modifiers such as `.relaxed` and `.gpu`.
  void consume_ordering_and_scope(Ordering default_ordering, Scope default_scope);
  /// Consumes optional cache modifiers, which affect no result. Returns the number of operands that
  /// they add.
  u32 consume_cache_hints();

  /// These two also make the op eligible for block-batched execution.
  void set_compute_handlers(ComputeHandler handler, BlockComputeHandler block_handler = nullptr);
  void set_block_handler(BlockEffectHandler handler);
  /// Whether a BlockTrace can represent the op's accesses to Op::space. One in a library function
  /// is attributed to the user's call site, which a trace entry does not store.
  bool can_trace_accesses() const;

  /// How a register may differ from the type of its operand.
  enum class OperandFit : u8 {
    Exact,
    AnyWidth,  // the handler checks the slot's register file
    Staged,    // special and wider registers are copied through scratch
  };
  /// Each add_ function appends one operand to the op.
  void add_source(const ptx::Operand& operand, ptx::Type type, OperandFit fit = OperandFit::Exact);
  void add_destination(const ptx::Operand& operand, ptx::Type type,
                       OperandFit fit = OperandFit::Exact);
  /// Also sets Op::address_offset, and Op::space if the operand names a variable.
  void add_address(const ptx::Operand& operand);
  /// Appends an address in `space` as an ordinary source, leaving the op unchanged. Its offset goes
  /// to OperandUse::address_offset.
  void add_address_value(const ptx::Operand& operand, ptx::Space space);
  void add_carry_flag(bool is_written);

  /// The variable that `operand` names, or null if it names none.
  const VariableSymbol* find_symbol(const ptx::Operand& operand) const;
  OpInfo::CallValue make_call_value(const ptx::Operand& operand);
  Pc resolve_label(const ptx::Operand& target) const;
  u32 get_virtual_register_count() const {
    return static_cast<u32>(function.registers.size()) * 2 + 1;
  }

 private:
  [[noreturn]] static void throw_missing_modifier(std::span<const std::string_view> choices);
  Slot get_register_slot(const ptx::Operand& operand) const;
  void add_register(const ptx::Operand& operand, ptx::Type type, OperandFit fit, bool is_written);
  Slot stage_operand(std::optional<SpecialRegisterId> special_register, Slot register_slot);

  std::span<const ptx::Operand> operands_;
};

}  // namespace lanewise::sim
