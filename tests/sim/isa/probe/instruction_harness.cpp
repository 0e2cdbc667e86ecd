#include "tests/sim/isa/probe/instruction_harness.hpp"

#include <algorithm>

namespace lanewise::sim::probe {

InstructionHarness::InstructionHarness(std::string_view mnemonic, std::span<const u32> widths,
                                       CpuLevel level)
    : form_(select_form(ptx::Mnemonic(mnemonic), widths, level).value()) {
  std::vector<OperandInfo> operands = form_.operands;
  if (form_.reads_carry) operands.push_back({ptx::Type::Pred, false});
  if (form_.writes_carry) operands.push_back({ptx::Type::Pred, true});
  for (const OperandInfo& info : operands) {
    const auto operand_index = static_cast<u32>(slots_.size());
    const RegisterFile file = info.type == ptx::Type::Pred    ? RegisterFile::Predicate
                              : get_type_size(info.type) == 8 ? RegisterFile::Wide
                                                              : RegisterFile::Narrow;
    slots_.push_back({.offset = operand_index * u32{sizeof(Row<u64>)}, .file = file});
    (info.is_destination ? results_ : sources_).push_back(operand_index);
  }
}

Registers InstructionHarness::get_registers() {
  Registers view;
  view.files.fill(reinterpret_cast<std::byte*>(storage_.data()));
  return view;
}

void InstructionHarness::set_source(u32 index, const u64* lanes) {
  const Slot slot = slots_[sources_[index]];
  if (slot.file == RegisterFile::Wide) {
    std::copy_n(lanes, kWarpSize, get_registers().get_row<u64>(slot).begin());
  } else if (slot.file == RegisterFile::Narrow) {
    std::copy_n(lanes, kWarpSize, get_registers().get_row<u32>(slot).begin());
  } else {
    u32 bits = 0;
    for (u32 lane = 0; lane < kWarpSize; ++lane) bits |= static_cast<u32>(lanes[lane] & 1) << lane;
    get_registers().set_predicate(slot, LaneMask(bits), LaneMask::all());
  }
}

void InstructionHarness::get_result(u32 index, u64* lanes) {
  const Slot slot = slots_[results_[index]];
  if (slot.file == RegisterFile::Wide) {
    std::ranges::copy(get_registers().get_row<u64>(slot), lanes);
  } else if (slot.file == RegisterFile::Narrow) {
    std::ranges::copy(get_registers().get_row<u32>(slot), lanes);
  } else {
    const LaneMask predicate = get_registers().get_predicate(slot);
    for (u32 lane = 0; lane < kWarpSize; ++lane) lanes[lane] = predicate.contains(lane);
  }
}

void InstructionHarness::alias_result_to_source(u32 result, u32 source) {
  Slot& result_slot = slots_[results_[result]];
  if (result_slot.file == slots_[sources_[source]].file) result_slot = slots_[sources_[source]];
}

void InstructionHarness::run(LaneMask active, u32 repeat_count) {
  const Registers view = get_registers();
  for (u32 i = 0; i < repeat_count; ++i)
    form_.handler(view, slots_.data(), form_.modifiers, active);
}

InstructionHarness make_loaded_harness(const InstructionTestCase& test_case, CpuLevel level) {
  InstructionHarness harness(test_case.mnemonic, test_case.widths, level);
  for (u32 i = 0; i < test_case.source_types.size(); ++i) {
    harness.set_source(i, &get_test_operands(test_case)[(i + 1) * kInputCount - kWarpSize]);
  }
  return harness;
}

ValueColumns simulate_test_case(const InstructionTestCase& test_case, CpuLevel level) {
  const ValueColumns& operands = get_test_operands(test_case);
  ValueColumns results(test_case.result_types.size() * kInputCount);
  if (test_case.rule == nullptr) {
    const u64* last_column = &operands[operands.size() - kInputCount];
    for (u32 i = 0; i < kInputCount; ++i) {
      results[i] = test_case.atomic_update(operands[i], operands[kInputCount + i], last_column[i],
                                           test_case.space);
    }
    return results;
  }

  InstructionHarness harness(test_case.mnemonic, test_case.widths, level);
  for (u32 first = 0; first < kInputCount; first += kWarpSize) {
    for (u32 i = 0; i < test_case.source_types.size(); ++i) {
      harness.set_source(i, &operands[i * kInputCount + first]);
    }
    harness.run(LaneMask::all());
    for (u32 i = 0; i < test_case.result_types.size(); ++i) {
      harness.get_result(i, &results[i * kInputCount + first]);
    }
  }
  for (u32 i = 0; i < test_case.result_types.size(); ++i) {
    const u64 mask = ~u64{0} >> (64 - 8 * get_register_size(test_case.result_types[i]));
    for (u64& value : std::span(results).subspan(i * kInputCount, kInputCount)) value &= mask;
  }
  return results;
}

std::vector<CpuLevel> get_supported_cpu_levels() {
  std::vector<CpuLevel> levels{CpuLevel::Baseline, CpuLevel::Avx2, CpuLevel::Avx512};
  std::erase_if(levels, [](CpuLevel level) { return level > detect_cpu_level(); });
  return levels;
}

}  // namespace lanewise::sim::probe
