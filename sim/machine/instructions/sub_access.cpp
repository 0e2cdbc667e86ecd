#include "sim/machine/instructions/sub_access.hpp"

#include "sim/machine/block_batch/memory_handlers.hpp"
#include "sim/machine/instructions/memory_ops.hpp"

namespace lanewise::sim {
namespace {

template <class AccessFunction>
bool run_sub_access(Execution& execution, const SubAccess& access, const Row<u64>& addresses,
                    LaneMask lanes, Slot data_slot, AccessFunction access_function) {
  const std::array<Slot, 2> operands = {Slot{}, data_slot};
  execution.registers.get_row<u64>(operands[0]) = addresses;
  const Op op{.operands = operands.data(),
              .kind = access.kind,
              .space = access.space,
              .ordering = access.ordering,
              .scope = access.scope,
              .element_bytes = static_cast<u8>(access.size_bytes),
              .has_wide_address = true,
              .can_copy_rows = true,
              .cost_model = access.cost_model,
              .copy_stage = access.copy_stage,
              .is_reduction = access.is_reduction};
  const auto perform_access = [&](const ResolvedAddress& resolved, const AccessPattern& pattern) {
    return access_function(execution, op, resolved, pattern, pattern.lanes);
  };
  if (execution.block_trace == nullptr)
    return execute_checked_access(execution, op, lanes, perform_access,
                                  [](LaneMask /*invalid_lanes*/) {}) == HandlerResult::Next;
  if (lanes.none()) return true;
  const TracedAccess traced = trace_access(execution, op, lanes);
  if (traced.pattern != nullptr) perform_access(traced.address, *traced.pattern);
  return traced.pattern != nullptr;
}

}  // namespace

bool execute_sub_access(Execution& execution, const SubAccess& access, const Row<u64>& addresses,
                        LaneMask lanes, const LaneVisitor& visitor) {
  const auto access_function = [&](Execution&, const Op&, const ResolvedAddress& resolved,
                                   const AccessPattern& pattern, LaneMask valid_lanes) {
    if (access.kind == OpKind::Load) {
      for_each_lane<false>(
          execution, resolved, pattern, valid_lanes,
          [&](u32 lane, const std::byte* bytes) { visitor(lane, const_cast<std::byte*>(bytes)); });
      return LaneMask{};
    }
    for_each_lane<true, false>(execution, resolved, pattern, valid_lanes, std::cref(visitor));
    execution.mark_memory_changed();
    return valid_lanes;
  };
  return run_sub_access(execution, access, addresses, lanes, {}, access_function);
}

bool execute_sub_access(Execution& execution, const SubAccess& access, const Row<u64>& addresses,
                        LaneMask lanes, Slot data_slot) {
  return run_sub_access(execution, access, addresses, lanes, data_slot, execute_access);
}

Row<u64> get_lane_addresses(Execution& execution, const Op& op, u32 operand_index) {
  const OperandUse& use = execution.get_op_info().operands[operand_index];
  Row<u64> addresses;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    addresses[lane] = use.address_offset +
                      (ptx::get_type_size(use.type) == 8
                           ? execution.registers.get_row<u64>(op.operands[operand_index])[lane]
                           : execution.registers.get_row<u32>(op.operands[operand_index])[lane]);
  }
  return addresses;
}

}  // namespace lanewise::sim
