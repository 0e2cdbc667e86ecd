#pragma once

#include <functional>

#include "sim/machine/execution.hpp"

namespace lanewise::sim {

/// An access that is part of a larger instruction, such as a copy or a matrix load. The fields are
/// those of an Op.
struct SubAccess {
  OpKind kind = OpKind::Load;
  ptx::Space space = ptx::Space::Generic;
  u32 size_bytes = 0;
  Ordering ordering = Ordering::Weak;
  Scope scope = Scope::Block;
  CostModel cost_model = CostModel::Uncounted;
  CopyStage copy_stage = CopyStage::None;
  bool is_reduction = false;
};
using LaneVisitor = std::function<void(u32 lane, std::byte* bytes)>;

/// Checks the access, emits its events, and calls `visitor` for each valid lane. For a load,
/// `visitor` must not write through the pointer. Returns false if the launch has ended.
[[nodiscard]] bool execute_sub_access(Execution& execution, const SubAccess& access,
                                      const Row<u64>& addresses, LaneMask lanes,
                                      const LaneVisitor& visitor);

/// The same, but loads into or stores from the register `data_slot`.
[[nodiscard]] bool execute_sub_access(Execution& execution, const SubAccess& access,
                                      const Row<u64>& addresses, LaneMask lanes, Slot data_slot);

/// Each lane's value of an operand that OpBuilder::add_address_value appended.
Row<u64> get_lane_addresses(Execution& execution, const Op& op, u32 operand_index);

}  // namespace lanewise::sim
