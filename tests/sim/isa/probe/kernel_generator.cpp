#include "tests/sim/isa/probe/kernel_generator.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/sim/isa/probe/operand_generator.hpp"

namespace lanewise::sim::probe {
namespace {

using ptx::Type;

constexpr std::string_view kPrologue = R"(
.visible .entry form_{}(.param .u64 sources, .param .u64 results) {{
  .reg .b64 in, out, offset, cell;
  .reg .b32 thread, block, word;
  mov.u32 thread, %tid.x;
  mov.u32 block, %ctaid.x;
  mad.lo.u32 word, block, {}, thread;
  mul.wide.u32 offset, word, 8;
  ld.param.u64 in, [sources];
  ld.param.u64 out, [results];
  add.u64 in, in, offset;
  add.u64 out, out, offset;
)";

std::string emit_declaration(std::string_view prefix, u32 index, Type type) {
  if (type == Type::Pred) return fmt::format("  .reg .pred {}{};\n", prefix, index);
  return fmt::format("  .reg .b{} {}{};\n", get_register_size(type) * 8, prefix, index);
}

std::string emit_load(u32 index, Type type) {
  const std::string address = fmt::format("[in+{}]", index * kInputCount * 8);
  if (type == Type::Pred) {
    return fmt::format("  ld.global.b32 word, {};\n  setp.ne.b32 s{}, word, 0;\n", address, index);
  }
  return fmt::format("  ld.global.b{} s{}, {};\n", get_register_size(type) * 8, index, address);
}

std::string emit_store(u32 index, Type type) {
  const std::string address = fmt::format("[out+{}]", index * kInputCount * 8);
  if (type == Type::Pred) {
    return fmt::format("  selp.b32 word, 1, 0, r{};\n  st.global.b32 {}, word;\n", index, address);
  }
  return fmt::format("  st.global.b{} {}, r{};\n", get_register_size(type) * 8, address, index);
}

std::string emit_instruction(const InstructionTestCase& test_case) {
  const OpcodeRule& rule = *test_case.rule;
  u32 source_count = 0;
  u32 result_count = 0;
  std::vector<std::string> operands;
  for (const OperandPattern& operand : rule.operands) {
    std::vector<std::string> parts(operand.element_types.size());
    for (std::string& part : parts) {
      part = operand.is_destination ? fmt::format("r{}", result_count++)
                                    : fmt::format("s{}", source_count++);
    }
    const bool needs_braces = !operand.is_pair && (parts.size() > 1 || rule.opcode == "mma");
    operands.push_back(needs_braces ? fmt::format("{{{}}}", fmt::join(parts, ", "))
                                    : fmt::format("{}", fmt::join(parts, "|")));
  }
  if (rule.opcode == "lop3") operands[4] = std::to_string(kTruthTable);
  if (test_case.family == "mov.b128") {
    return fmt::format("  .reg .b128 whole;\n  mov.b128 whole, {};\n  mov.b128 {}, whole;\n",
                       operands[1], operands[0]);
  }

  std::string text;
  if (rule.reads_carry) {
    text +=
        fmt::format("  selp.b32 word, 1, 0, s{};\n  add.cc.u32 word, word, -1;\n", source_count);
  }
  // PTX requires the operation of a single-bit mma, and the secondary operation of a video
  // instruction, to follow the types.
  std::string mnemonic = test_case.mnemonic;
  if (mnemonic.starts_with("vabsdiff") && mnemonic.contains(".add")) {
    mnemonic = test_case.family + ".add";
  }
  if (const std::size_t popc = mnemonic.find(".popc"); popc != std::string::npos) {
    const std::size_t start = mnemonic.rfind('.', popc - 1);
    std::rotate(mnemonic.begin() + start, mnemonic.begin() + popc + 5, mnemonic.end());
  }
  text += fmt::format("  {} {};\n", mnemonic, fmt::join(operands, ", "));
  if (rule.writes_carry) {
    text += fmt::format("  addc.u32 word, 0, 0;\n  setp.ne.b32 r{}, word, 0;\n", result_count);
  }
  return text;
}

/// A vector atomic also updates a second element, which is reset to zero afterward.
std::string emit_atomic(const InstructionTestCase& test_case) {
  const std::string_view space = get_name(test_case.space);
  const u32 size_bytes = get_type_size(test_case.result_types[0]);
  std::string text = "  mov.u64 cell, out;\n";
  if (test_case.space == ptx::Space::Shared) {
    text = fmt::format("  .shared .b64 cells[{}];\n  mov.u64 cell, cells;\n", kThreadsPerBlock);
    text += "  mad.wide.u32 cell, thread, 8, cell;\n";
  }
  text += fmt::format("  st.volatile.{}.b{} [cell], s0;\n", space, size_bytes * 8);
  if (test_case.widths[0] == 2) {
    std::string mnemonic = test_case.mnemonic;
    mnemonic.insert(mnemonic.rfind('.'), ".v2");
    text += fmt::format("  {} {{r0, s0}}, [cell], {{s1, s1}};\n", mnemonic);
    text += fmt::format("  st.volatile.global.b{} [cell+{}], 0;\n", size_bytes * 8, size_bytes);
  } else {
    text += fmt::format("  {} r0, [cell], s1{};\n", test_case.mnemonic,
                        test_case.source_types.size() == 3 ? ", s2" : "");
  }
  return text + fmt::format("  ld.volatile.{}.b{} r0, [cell];\n", space, size_bytes * 8);
}

}  // namespace

std::string generate_ptx_module(std::span<const InstructionTestCase> test_cases) {
  std::string text = ".version 9.0\n.target sm_90\n.address_size 64\n";
  for (u32 kernel_index = 0; const InstructionTestCase& test_case : test_cases) {
    text += fmt::format(kPrologue, kernel_index++, kThreadsPerBlock);
    for (u32 i = 0; i < test_case.source_types.size(); ++i) {
      text += emit_declaration("s", i, test_case.source_types[i]) +
              emit_load(i, test_case.source_types[i]);
    }
    for (u32 i = 0; i < test_case.result_types.size(); ++i)
      text += emit_declaration("r", i, test_case.result_types[i]);
    text += test_case.rule != nullptr ? emit_instruction(test_case) : emit_atomic(test_case);
    for (u32 i = 0; i < test_case.result_types.size(); ++i)
      text += emit_store(i, test_case.result_types[i]);
    text += "  ret;\n}\n";
  }
  return text;
}

}  // namespace lanewise::sim::probe
