#include "tests/sim/isa/probe/instruction_test_case.hpp"

#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace lanewise::sim::probe {
namespace {

using ptx::Type;
using TestCaseMap = std::map<std::string, InstructionTestCase>;

/// Returns each of `prefixes` followed by each choice of `group`.
std::vector<std::string> append_choices(const std::vector<std::string>& prefixes,
                                        const ModifierGroup& group) {
  std::vector<std::string> extended = group.is_optional ? prefixes : std::vector<std::string>{};
  for (const std::string& prefix : prefixes) {
    for (const auto choice : group.choices)
      extended.push_back(fmt::format("{}.{}", prefix, choice));
  }
  return extended;
}

InstructionTestCase make_test_case(const OpcodeRule& rule, const std::string& prefix,
                                   const std::string& types) {
  InstructionTestCase test_case{.mnemonic = prefix + types,
                                .family = std::string(rule.opcode) + types};
  test_case.rule = &rule;
  for (const OperandPattern& operand : rule.operands) {
    test_case.widths.push_back(static_cast<u32>(operand.element_types.size()));
  }
  const InstructionForm form =
      select_form(ptx::Mnemonic(test_case.mnemonic), test_case.widths, CpuLevel::Baseline).value();
  for (const OperandInfo& info : form.operands) {
    // In an instruction that has a bf16 type, ptxas does not allow an 8-bit operand in a wider
    // register.
    const bool needs_byte_register = get_type_size(info.type) == 1 && types.contains("bf16");
    (info.is_destination ? test_case.result_types : test_case.source_types)
        .push_back(needs_byte_register ? Type::B8 : info.type);
  }
  if (form.reads_carry) test_case.source_types.push_back(Type::Pred);
  if (form.writes_carry) test_case.result_types.push_back(Type::Pred);
  test_case.name = test_case.mnemonic;
  if (form.operands.size() > test_case.widths.size()) {
    test_case.name += fmt::format("/{}", fmt::join(test_case.widths, ""));
  }
  return test_case;
}

void add_rule_test_cases(TestCaseMap& test_cases, const OpcodeRule& rule) {
  std::vector<std::string> prefixes{std::string(rule.opcode)};
  for (const ModifierGroup& group : rule.modifiers) prefixes = append_choices(prefixes, group);
  std::vector<std::string> type_suffixes{""};
  for (const std::vector<Type>& choices : rule.types) {
    ModifierGroup group;
    for (const Type type : choices) group.choices.push_back(get_name(type));
    type_suffixes = append_choices(type_suffixes, group);
  }
  for (const std::string& prefix : prefixes) {
    for (const std::string& types : type_suffixes) {
      const InstructionTestCase test_case = make_test_case(rule, prefix, types);
      test_cases.emplace(test_case.name, test_case);
    }
  }
}

void add_atomic_test_cases(TestCaseMap& test_cases, std::string_view operation, Type type) {
  for (const ptx::Space space : {ptx::Space::Global, ptx::Space::Shared}) {
    const std::string text =
        fmt::format("atom.{}.{}.{}", get_name(space), operation, get_name(type));
    ptx::Mnemonic mnemonic(text);
    const AtomicUpdate update = select_atomic_update(mnemonic, type);
    if (update == nullptr || mnemonic.get_remaining_modifiers().size() != 2) return;
    // Floating-point min and max exist only as vector atomics, which exist only in global memory.
    const bool is_vector = operation.starts_with('m') && is_float(type);
    if (is_vector && space == ptx::Space::Shared) return;
    test_cases[text] = {.name = text,
                        .mnemonic = text,
                        .family = fmt::format("atom.{}", get_name(type)),
                        .widths = {is_vector ? 2U : 1U},
                        .source_types = std::vector(operation == "cas" ? 3 : 2, type),
                        .result_types = {type},
                        .atomic_update = update,
                        .space = space};
  }
}

}  // namespace

const std::vector<InstructionTestCase>& get_all_test_cases() {
  static const std::vector<InstructionTestCase> all_test_cases = [] {
    TestCaseMap test_cases;
    for (const auto& [opcode, rules] : get_opcode_table().by_opcode) {
      for (const OpcodeRule& rule : rules) add_rule_test_cases(test_cases, rule);
    }
    for (const char* operation : {"and", "or", "xor", "exch", "cas", "inc", "dec", "add", "min",
                                  "max", "add.noftz", "min.noftz", "max.noftz"}) {
      for (u32 type = 0; type <= static_cast<u32>(Type::F64); ++type) {
        add_atomic_test_cases(test_cases, operation, static_cast<Type>(type));
      }
    }
    std::vector<InstructionTestCase> sorted;
    sorted.reserve(test_cases.size());
    for (auto& [name, test_case] : test_cases) sorted.push_back(std::move(test_case));
    return sorted;
  }();
  return all_test_cases;
}

u32 get_register_size(Type type) {
  // 8-bit integers use wider registers, which exposes how they are truncated and extended.
  if (type == Type::U8 || type == Type::S8) return 2;
  return type == Type::Pred ? 1 : get_type_size(type);
}

}  // namespace lanewise::sim::probe
