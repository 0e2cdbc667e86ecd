#include "ui/visualization/model/mbarrier_view.hpp"

#include <bit>

#include "sim/machine/memory/address_windows.hpp"
#include "ui/visualization/model/display_values.hpp"

namespace lanewise::ui {

using namespace sim;

std::optional<MbarrierView> get_mbarrier_view(const StepSnapshot& snapshot) {
  using MbarrierOperation = MbarrierView::MbarrierOperation;
  using enum MbarrierDetails::Operation;
  const auto operation = snapshot.get_op().get_details<MbarrierDetails>().operation;
  if (operation == Invalidate) return {};
  const Actor actor = snapshot.get_actor();
  const std::vector<OperandUse>& operands = snapshot.get_program().get_op_info(actor.pc).operands;
  BlockId owner = actor.block;
  u64 address = 0;
  if (const auto* access = snapshot.get_event<AccessEvent>()) {
    owner = access->owner_block;
    address = get_lane_address(*access, access->actor.lanes.get_first_lane());
  } else if (const auto base =
                 read_operand(snapshot.after, actor, actor.lanes.get_first_lane(), operands[0])) {
    address = (base->bits + operands[0].address_offset) % kClusterRankStride;
  }
  const auto read_state = [&](const Machine& machine) {
    return read_value(machine, owner, ptx::Space::Shared, address, ptx::Type::U64);
  };
  const std::optional<DisplayValue> after = read_state(snapshot.after);
  if (!after) return {};

  MbarrierView view{
      .name = format_element_name(snapshot.get_launch(), ptx::Space::Shared, address),
      .before = std::bit_cast<Mbarrier>(read_state(snapshot.before).value_or(DisplayValue{}).bits),
      .after = std::bit_cast<Mbarrier>(after->bits)};
  if (operation == Initialize) {
    view.operation = MbarrierOperation::Initialize;
  } else if (operation == TestWait) {
    view.operation = MbarrierOperation::TestWait;
    for (const u32 lane : actor.lanes) {
      const auto result = read_operand(snapshot.after, actor, lane, operands[1]);
      if (result && result->bits != 0) view.passed_lanes |= LaneMask::from_lane(lane);
    }
  } else if (operation != Arrive) {
    view.operation = MbarrierOperation::UpdateTxCount;
  }
  return view;
}

}  // namespace lanewise::ui
