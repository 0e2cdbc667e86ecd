#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/types.hpp"

namespace lanewise::ptx {

/// An operand with its names resolved. `[x+8]` is the operand `x` with `is_address` and `value` 8.
struct Operand {
  enum class Kind : u8 {
    Register,        // index into Function::registers
    Integer,         // value
    Float32,         // value holds the bits
    Float64,         // value holds the bits
    Special,         // index into Module::special_registers
    ModuleVariable,  // index into Module::variables; value is an added offset
    LocalVariable,   // index into Function::variables; value is an added offset
    Function,        // index into Module::functions
    Label,           // index into Function::instructions (its size for a label at the very end)
    Sink,            // _
    Vector,          // {a, b}: `value` sub-operands, from Function::sub_operands[index]
    Pair,            // a|b: sub-operands, as for Vector
    List,            // (a, b) of a call, or the labels of a .branchtargets: as for Vector
    Opaque,          // a prototype, call target list or texture coordinate
  };

  Kind kind = Kind::Sink;
  bool is_negated = false;
  bool is_address = false;
  u32 index = 0;
  i64 value = 0;
};

/// A register that at least one instruction uses. Vector registers are split into scalar registers.
struct Register {
  Type type = Type::B32;
  std::string_view name;
};

/// The name, type and layout of a variable in the CUDA source.
struct Declaration {
  std::string name;
  /// As written: "const float*", "float4".
  std::string type_name;
  /// The scalar type that an element or pointee consists of, if there is a single one.
  std::optional<Type> scalar_type;
  /// Bytes per element or pointee; 0 if unknown.
  u32 element_size = 0;
  /// Array extents, outermost first. 0 is the unspecified extent of an `extern` array.
  std::vector<u32> extents;
  bool is_pointer = false;
  bool points_to_const = false;
};

/// An address stored in an initializer.
struct Relocation {
  u64 offset = 0;
  /// A ModuleVariable or a Function.
  Operand target;
  /// Bytes [first_byte, first_byte + size) of the address are stored, as for `0xFF00(name)`.
  u8 first_byte = 0;
  u8 size = 8;
  /// Written `generic(name)`: the generic address, not the address in the variable's state space.
  bool is_generic = false;
};

struct Variable {
  std::string_view name;
  Space space = Space::Global;
  Type type = Type::B8;
  /// In bytes; 0 for an array of unspecified size.
  u64 size = 0;
  u32 alignment = 1;
  bool is_extern = false;
  bool is_managed = false;
  /// The leading bytes of the initial value; the remaining bytes are zero.
  std::vector<std::byte> initial_bytes;
  std::vector<Relocation> relocations;
  /// Always has a name, which defaults to the demangled PTX name.
  Declaration declaration;
};

/// A position in a source file. Line 0 means that the location is unknown.
struct Location {
  /// Index into Module::files.
  u32 file = 0;
  u32 line = 0;
  u32 column = 0;

  friend auto operator<=>(const Location&, const Location&) = default;
};

struct SourceFile {
  std::string path;
  /// Text with LF line endings; empty for unreadable files and for toolkit headers.
  std::string text;
  /// Part of the CUDA Toolkit or the system, so diagnostics should not point to it.
  bool is_library = false;
};

struct Instruction {
  /// As written: "ld.global.v4.f32".
  std::string_view mnemonic;
  /// The complete statement, for display.
  std::string_view text;
  /// A predicate Register, or a Sink when the instruction always executes.
  Operand guard;
  u32 first_operand = 0;
  u32 operand_count = 0;
  u32 ptx_line = 0;
  /// The innermost line of user code, found by following `inlined_at` out of library headers. Falls
  /// back to the library's line, or to the line of the PTX file if there is no line information.
  Location location;
  /// The line of this function's body at which `location` was inlined, or `location` itself.
  Location outermost_location;
};

struct Function {
  std::string_view name;
  /// Demangled, without return type and parameters: "reduce<float, 256>".
  std::string display_name;
  bool is_kernel = false;
  /// False for an `.extern` such as vprintf.
  bool has_body = false;

  /// Formal parameters and results, each a LocalVariable or a Register.
  std::vector<Operand> parameters;
  std::vector<Operand> results;
  /// Formals, call arguments, and the local, shared and other variables of every nested scope.
  std::vector<Variable> variables;
  std::vector<Register> registers;
  std::vector<Instruction> instructions;
  std::vector<Operand> operands;
  std::vector<Operand> sub_operands;

  std::optional<std::array<u32, 3>> max_block_dim;         // .maxntid
  std::optional<std::array<u32, 3>> required_block_dim;    // .reqntid
  std::optional<std::array<u32, 3>> required_cluster_dim;  // .reqnctapercluster

  std::span<const Operand> get_operands(const Instruction& instruction) const {
    return std::span(operands).subspan(instruction.first_operand, instruction.operand_count);
  }
  std::span<const Operand> get_sub_operands(const Operand& compound) const {
    return std::span(sub_operands)
        .subspan(compound.index, static_cast<std::size_t>(compound.value));
  }
};

/// An unparsed debug section.
struct Section {
  /// With its dot: ".debug_info".
  std::string_view name;
  std::string_view text;
};

struct Module {
  /// The file that the PTX came from, or was compiled from.
  std::string name;
  /// Every string_view of the module points into this text or into `synthesized_names`.
  std::shared_ptr<const std::string> text;
  std::vector<std::shared_ptr<const std::string>> synthesized_names;
  /// 90 for sm_90 and sm_90a.
  u32 sm_version = 0;
  std::vector<SourceFile> files;
  /// Names without the percent sign: "tid.x", "laneid".
  std::vector<std::string_view> special_registers;
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::vector<Section> sections;
};

}  // namespace lanewise::ptx
