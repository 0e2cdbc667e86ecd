#include "sim/explore/schedule_description.hpp"

#include <fmt/format.h>

#include "sim/check/name_formatting.hpp"
#include "sim/explore/unchecked_simulation.hpp"
#include "sim/schedule/policy_info.hpp"

namespace lanewise::sim {
namespace {

void describe_orders(const Schedule& schedule, std::vector<std::string>& sentences) {
  const std::string shuffled = fmt::format("in a shuffled order (seed {})", schedule.seed);
  if (schedule.block_order != Order::Ascending) {
    sentences.push_back("blocks start " +
                        (schedule.block_order == Order::Shuffled ? shuffled : "in reverse order"));
  }
  if (schedule.warp_order == WarpOrder::RoundRobin) {
    sentences.emplace_back("the warps of a block run round-robin, one instruction each");
  } else if (schedule.warp_order != WarpOrder::Ascending) {
    sentences.push_back("the warps of a block run " + (schedule.warp_order == WarpOrder::Shuffled
                                                           ? shuffled
                                                           : "in reverse order"));
  }
  if (schedule.lane_order == Order::Shuffled) {
    sentences.push_back("diverged lanes run " + shuffled);
  } else if (schedule.lane_order == Order::Descending) {
    sentences.emplace_back(get_policy_info(schedule.policy).descending_lanes_description);
  }
}

/// The next instruction of the entry's lanes, as in " before the store on line 12".
std::string describe_position(const Machine& machine, const ScriptEntry& entry) {
  const Block* block = machine.find_block(entry.block);
  if (block == nullptr) return "";
  const Warp& warp = block->warps[entry.warp.value];
  if (!warp.live_lanes.intersects(entry.lanes)) return "";
  const Actor actor = machine.make_actor(
      *block, entry.warp, warp.get_lane_group((warp.live_lanes & entry.lanes).get_first_lane()));
  const Op& op = machine.get_program().get_op(actor.pc);
  const std::string line = format_source_line(machine.get_program(), actor.site);
  const std::string_view operation = op.space == ptx::Space::Param   ? ""
                                     : op.kind == OpKind::Load       ? "the load"
                                     : op.kind == OpKind::Store      ? "the store"
                                     : op.kind == OpKind::Atomic     ? "the atomic"
                                     : op.kind == OpKind::ActiveMask ? "__activemask()"
                                                                     : "";
  return operation.empty() ? " on " + line : fmt::format(" before {} on {}", operation, line);
}

std::string describe_script_entry(const Machine& machine, const ScriptEntry& entry, u64 seed) {
  if (entry.action == ScriptAction::Switch) {
    return fmt::format("from step {} on, {}", entry.at_step, describe_policy(entry.policy, seed));
  }
  const Launch& launch = machine.get_launch();
  const std::string subject = entry.lanes.is_full()
                                  ? format_warp(launch, entry.block, entry.warp)
                                  : format_lane_group(launch, entry.block, entry.warp, entry.lanes);
  const std::string_view verb_suffix = entry.lanes.is_full() || entry.lanes.count() == 1 ? "s" : "";
  const std::string step_prefix =
      entry.at_step != 0 ? fmt::format("at step {}, ", entry.at_step) : "";
  if (entry.action == ScriptAction::Run)
    return fmt::format("{}only {} run{}", step_prefix, subject, verb_suffix);
  const std::string position = entry.at_step != 0 ? describe_position(machine, entry) : "";
  if (entry.action == ScriptAction::Hold) {
    return fmt::format("{}{} pause{}{}, until no other thread can make progress", step_prefix,
                       subject, verb_suffix, position);
  }
  return fmt::format("{}{} stall{}{}, and from then on run{} only when no other thread can",
                     step_prefix, subject, verb_suffix, position, verb_suffix);
}

}  // namespace

std::vector<std::string> describe_schedule(const Launch& launch, const Schedule& schedule) {
  std::vector<std::string> sentences;
  if (schedule.policy != Policy::Independent)
    sentences.push_back(describe_policy(schedule.policy, schedule.seed));
  describe_orders(schedule, sentences);
  UncheckedSimulation simulation(launch, schedule);
  for (const ScriptEntry& entry : schedule.script) {
    if (entry.at_step > simulation.get_step_count())
      simulation.run(entry.at_step - simulation.get_step_count());
    sentences.push_back(describe_script_entry(simulation.get_machine(), entry, schedule.seed));
  }
  for (std::string& clause : sentences) clause = format_sentence(clause);
  return sentences;
}

}  // namespace lanewise::sim
