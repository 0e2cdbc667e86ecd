#include "sim/advice/reverse_order_check.hpp"

#include <algorithm>
#include <set>

namespace lanewise::sim {

bool may_depend_on_order(const Launch& launch) {
  if (launch.grid.count() == 1 && launch.get_warps_per_block() == 1) return false;
  const Program& program = *launch.program;
  // Each register is identified by its function and its number in that function.
  std::set<std::pair<u32, u32>> strong_read_results;
  for (Pc pc; pc.value < program.ops.size(); ++pc.value) {
    const Op& op = program.get_op(pc);
    if (op.kind != OpKind::Atomic && (op.kind != OpKind::Load || op.ordering == Ordering::Weak))
      continue;
    const OpInfo& info = program.get_op_info(pc);
    for (const OperandUse& operand : info.operands) {
      if (operand.is_written && operand.virtual_register)
        strong_read_results.emplace(info.function_index, *operand.virtual_register);
    }
  }
  const auto uses_strong_read = [&](const OpInfo& info) {
    return std::ranges::any_of(info.operands, [&](const OperandUse& operand) {
      return !operand.is_written && operand.virtual_register &&
             strong_read_results.contains({info.function_index, *operand.virtual_register});
    });
  };
  const auto is_user_code = [&](const OpInfo& info) {
    return info.instruction != nullptr && program.is_user_location(info.instruction->location);
  };
  return !strong_read_results.empty() && std::ranges::any_of(program.op_infos, is_user_code) &&
         std::ranges::any_of(program.op_infos, uses_strong_read);
}

std::vector<Finding> find_reverse_order_faults(const PreparedLaunch& prepared,
                                               const ExecutionCounters& counters,
                                               const EnabledChecks& checks) {
  if (prepared.schedule != Schedule{}) return {};
  Launch launch = prepared.launch;
  // Enough for spin-waiting, and for the livelock detector to start.
  launch.step_limit = std::min(launch.step_limit, 4 * counters.warp_instructions + (u64{5} << 20));
  const auto find_faults = [&](const Schedule& schedule) {
    Simulation simulation(launch, schedule, checks);
    simulation.run();
    std::vector<Finding> findings = simulation.get_findings();
    std::erase_if(findings, [](const Finding& finding) {
      return !is_fault(finding) || finding.kind == FindingKind::StepLimit ||
             finding.kind == FindingKind::Unsupported;
    });
    return findings;
  };

  std::vector<Finding> faults =
      find_faults({.warp_order = WarpOrder::Descending, .block_order = Order::Descending});
  // A recorded launch can also fail in the default order, if it exchanged data with the host.
  if (faults.empty() || !find_faults({}).empty()) return {};
  for (Finding& fault : faults) {
    if (!fault.reason.empty()) fault.reason += ' ';
    fault.reason +=
        "This occurs if blocks and warps run in reverse order, which a GPU may choose. To "
        "reproduce it, pass --block-order descending --warp-order descending.";
  }
  return faults;
}

}  // namespace lanewise::sim
