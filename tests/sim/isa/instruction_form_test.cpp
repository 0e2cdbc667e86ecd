#include "sim/isa/instruction_form.hpp"

#include <algorithm>
#include <cfenv>

#include <doctest/doctest.h>

#include "tests/sim/isa/probe/instruction_harness.hpp"

namespace lanewise::sim::probe {
namespace {

using ptx::Type;

std::optional<InstructionForm> find_form(std::string_view mnemonic,
                                         const std::vector<u32>& widths) {
  return select_form(ptx::Mnemonic(mnemonic), widths, detect_cpu_level());
}

std::vector<Type> get_operand_types(const InstructionForm& form) {
  std::vector<Type> types(form.operands.size());
  std::ranges::transform(form.operands, types.begin(), &OperandInfo::type);
  return types;
}

/// Executes an instruction with scalar operands and returns the entire register element that it
/// writes.
u64 evaluate_instruction(std::string_view mnemonic, const std::vector<u64>& sources) {
  InstructionHarness harness(mnemonic, std::vector<u32>(sources.size() + 1, 1), detect_cpu_level());
  Row<u64> row{};
  for (u32 i = 0; i < sources.size(); ++i) {
    row.fill(sources[i]);
    harness.set_source(i, row.data());
  }
  harness.run(LaneMask::all());
  harness.get_result(0, row.data());
  return row[0];
}

std::vector<Row<u64>> get_results(InstructionHarness& harness,
                                  const InstructionTestCase& test_case) {
  std::vector<Row<u64>> rows(test_case.result_types.size());
  for (u32 i = 0; i < rows.size(); ++i) harness.get_result(i, rows[i].data());
  return rows;
}

/// Executes on the `active` lanes, with each result aliased to a source in the same register file,
/// and compares with an unaliased run on all lanes.
bool is_correct_in_place(const InstructionTestCase& test_case, CpuLevel level, LaneMask active) {
  InstructionHarness full_warp = make_loaded_harness(test_case, level);
  InstructionHarness partial_warp = full_warp;
  full_warp.run(LaneMask::all());

  const auto source_count = static_cast<u32>(test_case.source_types.size());
  for (u32 i = 0; i < test_case.result_types.size() && i < source_count; ++i) {
    partial_warp.alias_result_to_source(i, source_count - 1 - i);
  }
  std::vector<Row<u64>> expected = get_results(partial_warp, test_case);
  const std::vector<Row<u64>> computed = get_results(full_warp, test_case);
  for (u32 i = 0; i < expected.size(); ++i) blend_row(expected[i], computed[i], active);
  partial_warp.run(active);
  return get_results(partial_warp, test_case) == expected;
}

TEST_CASE("every form preserves inactive lanes and allows a destination to alias a source") {
  for (const InstructionTestCase& test_case : get_all_test_cases()) {
    if (test_case.rule == nullptr) continue;
    INFO(test_case.name);
    const LaneMask active = test_case.rule->is_warp_wide ? LaneMask::all() : LaneMask(0x8C31'F05AU);
    for (const CpuLevel level : get_supported_cpu_levels())
      CHECK(is_correct_in_place(test_case, level, active));
  }
}

TEST_CASE("the order of modifiers is irrelevant, but the order of types is significant") {
  CHECK(find_form("fma.rn.ftz.f32", {1, 1, 1, 1})->handler ==
        find_form("fma.f32.ftz.rn", {1, 1, 1, 1})->handler);
  CHECK(get_operand_types(*find_form("cvt.s64.s32", {1, 1})) == std::vector{Type::S64, Type::S32});
  CHECK(get_operand_types(*find_form("cvt.s32.s64", {1, 1})) == std::vector{Type::S32, Type::S64});
}

TEST_CASE("a form gives the type and direction of each operand") {
  CHECK(get_operand_types(*find_form("mad.wide.s32", {1, 1, 1, 1})) ==
        std::vector{Type::S64, Type::S32, Type::S32, Type::S64});
  CHECK(get_operand_types(*find_form("shl.b64", {1, 1, 1})) ==
        std::vector{Type::B64, Type::B64, Type::U32});
  CHECK(get_operand_types(*find_form("mov.b64", {2, 1})) ==
        std::vector{Type::B32, Type::B32, Type::B64});

  const InstructionForm pair_form = *find_form("setp.lt.and.f32", {2, 1, 1, 1});
  CHECK(pair_form.operands[1].is_destination);
  CHECK_FALSE(pair_form.operands[2].is_destination);

  const InstructionForm addc_form = *find_form("addc.u32", {1, 1, 1});
  CHECK(addc_form.reads_carry);
  CHECK_FALSE(addc_form.writes_carry);
  CHECK(find_form("movmatrix.sync.aligned.m8n8.trans.b16", {1, 1})->is_warp_wide);
}

TEST_CASE("unsupported modifiers, types and operand widths match no form") {
  for (const char* mnemonic :
       {"add", "add.f32.f32", "add.sat.u32", "add.rn.rz.f32", "add.ftz.f64", "add.ftz.ftz.f32",
        "add.new.s32", "mul.s32", "div.f32", "ld.u32", "setp.lt.b32", "mul.wide.s64", ""}) {
    INFO(std::string(mnemonic));
    CHECK_FALSE(find_form(mnemonic, {1, 1, 1}).has_value());
  }
  CHECK_FALSE(find_form("add.s32", {1, 1}).has_value());
  CHECK_FALSE(find_form("add.s32", {1, 2, 1}).has_value());
}

TEST_CASE("narrow values are read from the low bits and extended when written") {
  CHECK(evaluate_instruction("add.s16", {0xABCD'7FFF, 1}) == 0xFFFF'8000);
  CHECK(evaluate_instruction("add.u16", {0xABCD'7FFF, 1}) == 0x8000);
  CHECK(evaluate_instruction("mov.s16", {0x8001}) == 0xFFFF'8001);
  CHECK(evaluate_instruction("not.b16", {0}) == 0xFFFF);
  CHECK(evaluate_instruction("shr.u16", {0xFFFF'8000, 15}) == 1);
  CHECK(evaluate_instruction("cvt.s8.s32", {0x180}) == 0xFFFF'FF80);
  CHECK(evaluate_instruction("cvt.u8.s32", {0x180}) == 0x80);
  CHECK(evaluate_instruction("set.eq.s16.f16", {0, 0}) == 0xFFFF'FFFF);
  CHECK(evaluate_instruction("setp.eq.b16", {0x1'0005, 0x2'0005}) == 1);
}

TEST_CASE("the host rounding mode is restored after an instruction with directed rounding") {
  constexpr u64 kOne = 0x3F80'0000;
  constexpr u64 kTiny = 0x3000'0000;
  CHECK(evaluate_instruction("add.rp.f32", {kOne, kTiny}) == kOne + 1);
  CHECK(evaluate_instruction("add.f32", {kOne, kTiny}) == kOne);
  CHECK(std::fegetround() == FE_TONEAREST);
}

TEST_CASE("selecting an atomic update consumes its operation from the mnemonic") {
  ptx::Mnemonic increment("atom.inc");
  const AtomicUpdate update = select_atomic_update(increment, Type::U32);
  CHECK(increment.get_remaining_modifiers().empty());
  CHECK(update(4, 5, 0, ptx::Space::Global) == 5);
  CHECK(update(5, 5, 0, ptx::Space::Global) == 0);

  ptx::Mnemonic float_increment("atom.inc");
  CHECK(select_atomic_update(float_increment, Type::F32) == nullptr);
  ptx::Mnemonic add_without_noftz("atom.add");
  CHECK(select_atomic_update(add_without_noftz, Type::F16) == nullptr);
}

}  // namespace
}  // namespace lanewise::sim::probe
