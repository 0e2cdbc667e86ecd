#include "sim/machine/decode/op_builder.hpp"

#include <algorithm>
#include <bit>

#include <fmt/ranges.h>

#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/memory/address_windows.hpp"

namespace lanewise::sim {
namespace {

using Kind = ptx::Operand::Kind;
using ptx::Type;

RegisterFile get_register_file(Type type) {
  if (type == Type::Pred) return RegisterFile::Predicate;
  return ptx::get_type_size(type) > 4 ? RegisterFile::Wide : RegisterFile::Narrow;
}

std::string_view describe_operand_kind(Kind kind) {
  switch (kind) {
    case Kind::Register: return "a register";
    case Kind::Special: return "a special register";
    case Kind::Integer:
    case Kind::Float32:
    case Kind::Float64: return "a literal";
    case Kind::ModuleVariable:
    case Kind::LocalVariable: return "a variable";
    case Kind::Function: return "a function";
    case Kind::Label: return "a label";
    case Kind::Sink: return "the sink symbol _";
    default: return "a group of operands";
  }
}

[[noreturn]] void throw_wrong_operand(std::string_view role, std::string_view expected,
                                      const ptx::Operand& operand) {
  throw UnsupportedInstruction(
      fmt::format("{} must be {}, got {}", role, expected, describe_operand_kind(operand.kind)));
}

u64 encode_literal(const ptx::Operand& literal, Type type) {
  const auto bits = static_cast<u64>(literal.value);
  if (type == Type::Pred) return (bits != 0) != literal.is_negated ? ~0U : 0U;
  if (literal.kind == Kind::Integer) {
    if (bits != 0 && (type == Type::F32 || type == Type::F64)) {
      throw UnsupportedInstruction(
          fmt::format("a .{} operand must be a floating-point literal, got the integer {}",
                      ptx::get_name(type), literal.value));
    }
    return bits;
  }
  if (literal.kind == Kind::Float64 && ptx::get_type_size(type) == 4) {
    return std::bit_cast<u32>(static_cast<float>(std::bit_cast<double>(bits)));
  }
  if (literal.kind == Kind::Float32 && type == Type::F64) {
    return std::bit_cast<u64>(double{std::bit_cast<float>(static_cast<u32>(bits))});
  }
  return bits;
}

}  // namespace

Slot DecodeContext::intern_constant(u64 value, bool is_wide) {
  if (!is_wide) value = static_cast<u32>(value);
  std::vector<CacheLine>& pool = program.constant_pool;
  const auto [found, is_inserted] =
      constant_offsets.try_emplace({value, is_wide}, pool.size() * sizeof(CacheLine));
  if (is_inserted) {
    std::array<u64, sizeof(CacheLine) / sizeof(u64)> line{};
    line.fill(is_wide ? value : value << 32U | value);
    pool.insert(pool.end(), is_wide ? 4 : 2, std::bit_cast<CacheLine>(line));
  }
  return {found->second, RegisterFile::Constant};
}

OpBuilder::OpBuilder(DecodeContext& decode_context, u32 function_index)
    : context(decode_context),
      function(*context.program.functions[function_index].ptx_function),
      entry(context.program.functions[function_index].entry),
      info{.function_index = function_index} {}

void OpBuilder::begin_instruction(const ptx::Instruction& instruction) {
  mnemonic = ptx::Mnemonic(instruction.mnemonic);
  operands_ = function.get_operands(instruction);
  info = {.instruction = &instruction, .function_index = info.function_index};
  op = {.guard = context.intern_constant(~0U, false)};
  if (instruction.guard.kind != Kind::Register) return;
  const Slot guard = get_register_slot(instruction.guard);
  if (guard.file != RegisterFile::Predicate) {
    throw UnsupportedInstruction(fmt::format("the guard {} is not a predicate register",
                                             function.registers[instruction.guard.index].name));
  }
  op.guard = guard;
  info.guard_virtual_register = guard.offset;
}

void OpBuilder::expect_operand_count(u32 min_count, u32 max_count) const {
  if (get_operand_count() >= min_count && get_operand_count() <= max_count) return;
  const std::string expected = min_count == max_count ? fmt::to_string(min_count)
                               : get_operand_count() < min_count
                                   ? fmt::format("at least {}", min_count)
                                   : fmt::format("at most {}", max_count);
  throw UnsupportedInstruction(
      fmt::format("the operand count must be {}, got {}", expected, get_operand_count()));
}

const ptx::Operand& OpBuilder::get_operand(u32 index) const {
  expect_operand_count(index + 1, ~0U);
  return operands_[index];
}

std::vector<ptx::Operand> OpBuilder::flatten_operand(const ptx::Operand& operand) const {
  if (operand.kind == Kind::Vector || operand.kind == Kind::Pair) {
    const auto elements = function.get_sub_operands(operand);
    return {elements.begin(), elements.end()};
  }
  if (operand.kind == Kind::Register && function.registers[operand.index].type == Type::B128) {
    return {{.kind = Kind::Register, .index = operand.index, .value = 0},
            {.kind = Kind::Register, .index = operand.index, .value = 1}};
  }
  return {operand};
}

void OpBuilder::throw_missing_modifier(std::span<const std::string_view> choices) {
  throw UnsupportedInstruction(fmt::format(
      "{} .{} is required", choices.size() == 1 ? "the modifier" : "one of the modifiers",
      fmt::join(choices, ", .")));
}

void OpBuilder::consume_required(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view& modifier : modifiers) {
    if (!mnemonic.consume_modifier(modifier)) throw_missing_modifier({&modifier, 1});
  }
}

Type OpBuilder::consume_type() {
  if (const auto type = mnemonic.consume_type()) return *type;
  throw UnsupportedInstruction("a type modifier is required");
}

Type OpBuilder::consume_type(std::initializer_list<Type> supported_types) {
  const Type type = consume_type();
  if (std::ranges::contains(supported_types, type)) return type;
  std::vector<std::string_view> names;
  for (const Type supported_type : supported_types) names.push_back(ptx::get_name(supported_type));
  throw UnsupportedInstruction(
      fmt::format("the type must be .{}, got .{}", fmt::join(names, " or ."), ptx::get_name(type)));
}

std::optional<ptx::Space> OpBuilder::consume_space() {
  using enum ptx::Space;
  return consume_choice<ptx::Space>({{"global", Global},
                                     {"shared", Shared},
                                     {"shared::cta", Shared},
                                     {"shared::cluster", Shared},
                                     {"local", Local},
                                     {"const", Const},
                                     {"param", Param},
                                     {"param::entry", Param},
                                     {"param::func", Param}});
}

ptx::Space OpBuilder::consume_required_space() {
  if (const auto space = consume_space()) return *space;
  throw_missing_modifier(
      std::to_array<std::string_view>({"global", "shared", "local", "const", "param"}));
}

void OpBuilder::consume_ordering_and_scope(Ordering default_ordering, Scope default_scope) {
  op.ordering = consume_choice<Ordering>({{"weak", Ordering::Weak},
                                          {"volatile", Ordering::Volatile},
                                          {"relaxed", Ordering::Relaxed},
                                          {"acquire", Ordering::Acquire},
                                          {"release", Ordering::Release},
                                          {"acq_rel", Ordering::AcquireRelease}})
                    .value_or(default_ordering);
  op.scope = consume_choice<Scope>({{"cta", Scope::Block},
                                    {"cluster", Scope::Cluster},
                                    {"gpu", Scope::Device},
                                    {"sys", Scope::System}})
                 .value_or(default_scope);
}

u32 OpBuilder::consume_cache_hints() {
  while (mnemonic.consume_one_of({"ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "mmio",
                                  "L1::evict_normal", "L1::evict_unchanged", "L1::evict_first",
                                  "L1::evict_last", "L1::no_allocate", "L2::64B", "L2::128B",
                                  "L2::256B"})) {
  }
  return mnemonic.consume_modifier("L2::cache_hint") ? 1 : 0;
}

void OpBuilder::set_compute_handlers(ComputeHandler handler, BlockComputeHandler block_handler) {
  op.compute_handler = handler;
  op.block_compute_handler = block_handler;
  op.batch_mode = BatchMode::AllWarps;
}

void OpBuilder::set_block_handler(BlockEffectHandler handler) {
  op.block_effect_handler = handler;
  op.batch_mode = BatchMode::AllWarps;
}

bool OpBuilder::can_trace_accesses() const {
  return function.is_kernel || op.space == ptx::Space::Local ||
         context.program.is_user_location(info.instruction->location);
}

Slot OpBuilder::get_register_slot(const ptx::Operand& operand) const {
  const Type type = function.registers[operand.index].type;
  const u32 half = type == Type::B128 && operand.value == 1 ? 1 : 0;
  return {operand.index * 2 + half, get_register_file(type), operand.is_negated};
}

Slot OpBuilder::stage_operand(std::optional<SpecialRegisterId> special_register,
                              Slot register_slot) {
  auto& staged_operands = info.staging.staged_operands;
  if (staged_operands.size() == kMaxStagedOperands) {
    throw UnsupportedInstruction(
        fmt::format("more than {} operands are special registers or wider than their type",
                    kMaxStagedOperands));
  }
  staged_operands.push_back(
      {static_cast<u32>(info.operands.size()), special_register, register_slot});
  return {static_cast<u32>(staged_operands.size() - 1) * kScratchRowBytes, RegisterFile::Scratch};
}

void OpBuilder::add_register(const ptx::Operand& operand, Type type, OperandFit fit,
                             bool is_written) {
  const std::string_view name = function.registers[operand.index].name;
  Slot slot = get_register_slot(operand);
  const u32 virtual_register = slot.offset;
  if (slot.file != get_register_file(type)) {
    if (fit == OperandFit::Exact || slot.file != RegisterFile::Wide || type == Type::Pred) {
      throw UnsupportedInstruction(
          fmt::format("register {} of type .{} cannot hold a .{} operand", name,
                      ptx::get_name(function.registers[operand.index].type), ptx::get_name(type)));
    }
    if (fit == OperandFit::Staged) slot = stage_operand(std::nullopt, slot);
  }
  info.operands.push_back({.slot = slot,
                           .type = type,
                           .is_written = is_written,
                           .register_name = name,
                           .virtual_register = virtual_register});
}

void OpBuilder::add_source(const ptx::Operand& operand, Type type, OperandFit fit) {
  const bool is_wide = get_register_file(type) == RegisterFile::Wide;
  OperandUse use{.type = type};
  switch (operand.kind) {
    case Kind::Register: add_register(operand, type, fit, false); return;
    case Kind::Integer:
    case Kind::Float32:
    case Kind::Float64:
      use.slot = context.intern_constant(encode_literal(operand, type), is_wide);
      break;
    case Kind::Function:
      use.slot = context.intern_constant(kFunctionWindowBase + operand.index, is_wide);
      break;
    case Kind::Special: {
      const std::string_view name = context.program.module->special_registers[operand.index];
      const std::optional<SpecialRegisterId> special_register = find_special_register(name);
      if (!special_register || fit != OperandFit::Staged || type == Type::Pred) {
        throw UnsupportedInstruction(fmt::format(
            "special register %{} {}", name,
            special_register ? "cannot be an operand of this instruction" : "is not implemented"));
      }
      info.reads_clock |= is_clock_register(*special_register);
      context.program.depends_on_earlier_blocks |= info.reads_clock;
      use.slot = stage_operand(special_register, {});
      break;
    }
    default: {
      const VariableSymbol* variable = find_symbol(operand);
      if (variable == nullptr) throw_wrong_operand("a source operand", "a value", operand);
      if (variable->is_frame_relative && !op.is_frame_relative) {
        throw UnsupportedInstruction(
            fmt::format("only mov and cvta can take the address of local variable {}",
                        function.variables[operand.index].name));
      }
      use.slot = context.intern_constant(variable->address + operand.value, is_wide);
      use.shared_variable_index = variable->shared_variable_index;
      if (variable->is_frame_relative)
        use.local_variable = {static_cast<u32>(variable->address), variable->size};
    }
  }
  info.operands.push_back(use);
}

void OpBuilder::add_destination(const ptx::Operand& operand, Type type, OperandFit fit) {
  if (operand.kind == Kind::Register) {
    add_register(operand, type, fit, true);
  } else if (operand.kind == Kind::Sink) {
    info.operands.push_back({kSinkSlot, type, true});
  } else {
    throw_wrong_operand("a destination operand", "a register", operand);
  }
}

void OpBuilder::add_address(const ptx::Operand& operand) {
  if (!operand.is_address) throw_wrong_operand("the address", "in brackets", operand);
  if (operand.kind == Kind::Register) {
    op.has_wide_address = get_register_slot(operand).file == RegisterFile::Wide;
    op.address_offset = operand.value;
  } else {
    if (const VariableSymbol* variable = find_symbol(operand)) {
      op.space = variable->space;
      op.is_frame_relative = variable->is_frame_relative;
    }
    op.has_wide_address = get_window_base(op.space) == 0;
  }
  add_source(operand, op.has_wide_address ? Type::U64 : Type::U32);
}

void OpBuilder::add_address_value(const ptx::Operand& operand, ptx::Space space) {
  const Op saved_op = op;
  op.space = space;
  op.address_offset = 0;
  add_address(operand);
  info.operands.back().address_offset = op.address_offset;
  op = saved_op;
}

void OpBuilder::add_carry_flag(bool is_written) {
  const u32 virtual_register = get_virtual_register_count() - 1;
  info.operands.push_back({.slot = {virtual_register, RegisterFile::Predicate},
                           .type = Type::Pred,
                           .is_written = is_written,
                           .register_name = "carry",
                           .virtual_register = virtual_register});
}

const VariableSymbol* OpBuilder::find_symbol(const ptx::Operand& operand) const {
  if (operand.kind != Kind::ModuleVariable && operand.kind != Kind::LocalVariable) return nullptr;
  const ptx::Variable& variable = operand.kind == Kind::ModuleVariable
                                      ? context.program.module->variables[operand.index]
                                      : function.variables[operand.index];
  const auto found = context.symbols.find(&variable);
  if (found == context.symbols.end()) {
    throw UnsupportedInstruction(
        fmt::format("variable {} is defined in another module", variable.name));
  }
  return &found->second;
}

OpInfo::CallValue OpBuilder::make_call_value(const ptx::Operand& operand) {
  if (const VariableSymbol* variable = find_symbol(operand);
      variable != nullptr && variable->is_frame_relative) {
    return {.offset = static_cast<u32>(variable->address), .size = variable->size};
  }
  if (operand.kind == Kind::Register &&
      get_register_slot(operand).file != RegisterFile::Predicate) {
    const Slot slot = get_register_slot(operand);
    return {.slot = slot, .size = slot.file == RegisterFile::Wide ? 8U : 4U};
  }
  if (operand.kind == Kind::Integer || operand.kind == Kind::Float32 ||
      operand.kind == Kind::Float64) {
    return {.slot = context.intern_constant(static_cast<u64>(operand.value), true), .size = 8};
  }
  throw_wrong_operand("an argument or result",
                      "a non-predicate register, a literal or a .param variable", operand);
}

Pc OpBuilder::resolve_label(const ptx::Operand& target) const {
  if (target.kind != Kind::Label) throw_wrong_operand("the branch target", "a label", target);
  return {entry.value + target.index};
}

}  // namespace lanewise::sim
