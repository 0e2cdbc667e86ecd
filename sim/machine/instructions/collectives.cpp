#include "sim/machine/execution.hpp"
#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/spin_detection.hpp"

namespace lanewise::sim {
namespace {

using ptx::Type;

/// The lanes that participate in a collective from one instruction.
struct Participants {
  const Op* op;
  Registers registers;
  LaneMask lanes;

  const CollectiveDetails& get_details() const { return op->get_details<CollectiveDetails>(); }
};

template <class T>
LaneMask find_lanes_equal_to(const Row<T>& row, T value) {
  u32 bits = 0;
  for (u32 lane = 0; lane < kWarpSize; ++lane) bits |= row[lane] == value ? kLaneBits[lane] : 0;
  return LaneMask(bits);
}

void gather_inputs(const Participants& participants, CollectiveEvent& event) {
  const Op& op = *participants.op;
  const Slot input = op.operands[CollectiveOperand::kInput];
  Row<u64> values;
  if (op.kind == OpKind::Vote) {
    const LaneMask true_lanes = participants.registers.get_predicate(input);
    for (u32 lane = 0; lane < kWarpSize; ++lane) values[lane] = true_lanes.contains(lane) ? 1 : 0;
  } else if (op.type == Type::B64) {
    values = participants.registers.get_row<u64>(input);
  } else {
    std::ranges::copy(participants.registers.get_row<u32>(input), values.begin());
  }
  blend_row(event.inputs, values, participants.lanes);
}

/// Sets the source lane of each lane of a shuffle, and returns the lanes whose source is in range.
LaneMask compute_shuffle_sources(const Registers& registers, const Op& op, Row<u32>& source_lanes) {
  const Row<u32>& selectors = registers.get_row<u32>(op.operands[CollectiveOperand::kSelector]);
  const Row<u32>& controls = registers.get_row<u32>(op.operands[CollectiveOperand::kControl]);
  u32 in_range = 0;
  const auto compute_for_mode = [&](ShuffleMode mode) {
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      const ShuffleSource source =
          compute_shuffle_source(mode, lane, selectors[lane], controls[lane]);
      source_lanes[lane] = source.lane;
      in_range |= kLaneBits[lane] & (source.is_in_range ? ~0U : 0U);
    }
  };
  // A separate loop for each mode, so that it vectorizes.
  switch (op.get_details<CollectiveDetails>().shuffle_mode) {
    case ShuffleMode::Up: compute_for_mode(ShuffleMode::Up); break;
    case ShuffleMode::Down: compute_for_mode(ShuffleMode::Down); break;
    case ShuffleMode::Butterfly: compute_for_mode(ShuffleMode::Butterfly); break;
    default: compute_for_mode(ShuffleMode::Index);
  }
  return LaneMask(in_range);
}

// Each of these sets the participants' results in `event`, and returns the lanes whose predicate
// result is true.

// The inputs of inactive lanes are zero, which is what an H100 returns for them.
LaneMask compute_shuffle(const Participants& participants, CollectiveEvent& event) {
  Row<u32> source_lanes;
  const LaneMask in_range =
      compute_shuffle_sources(participants.registers, *participants.op, source_lanes);
  u32 inactive_source_bits = 0;
  if (participants.lanes.is_full()) {
    std::ranges::copy(source_lanes, event.source_lanes.begin());
#pragma GCC unroll 32
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      event.results[lane] = event.inputs[source_lanes[lane]];
    return in_range;
  }
  for (const u32 lane : participants.lanes) {
    event.source_lanes[lane] = static_cast<u8>(source_lanes[lane]);
    event.results[lane] = event.inputs[source_lanes[lane]];
    inactive_source_bits |= event.actor.lanes.contains(source_lanes[lane]) ? 0 : kLaneBits[lane];
  }
  event.inactive_source_readers |= LaneMask(inactive_source_bits);
  return in_range;
}

LaneMask compute_vote(const Participants& participants, CollectiveEvent& event) {
  const u32 result =
      compute_vote_result(participants.get_details().vote_mode,
                          find_lanes_equal_to(event.inputs, u64{1}), event.actor.lanes);
  for (const u32 lane : participants.lanes) event.results[lane] = result;
  return result != 0 ? participants.lanes : LaneMask{};
}

LaneMask compute_elect(const Participants& participants, CollectiveEvent& event) {
  for (const u32 lane : participants.lanes)
    event.results[lane] = event.actor.lanes.get_first_lane();
  return LaneMask::from_lane(event.actor.lanes.get_first_lane());
}

LaneMask compute_match(const Participants& participants, CollectiveEvent& event) {
  const MatchMode mode = participants.get_details().match_mode;
  LaneMask all_equal_lanes;
  for (const u32 lane : participants.lanes) {
    const LaneMask matching_lanes =
        find_lanes_equal_to(event.inputs, event.inputs[lane]) & event.actor.lanes;
    if (matching_lanes == event.actor.lanes) all_equal_lanes = participants.lanes;
    event.results[lane] =
        mode == MatchMode::Any || all_equal_lanes.any() ? matching_lanes.get_bits() : 0;
  }
  return all_equal_lanes;
}

LaneMask compute_redux(const Participants& participants, CollectiveEvent& event) {
  const ReduxMode mode = participants.get_details().redux_mode;
  const u32 first_lane = event.actor.lanes.get_first_lane();
  auto accumulator = static_cast<u32>(event.inputs[first_lane]);
  for (const u32 lane : event.actor.lanes - LaneMask::from_lane(first_lane)) {
    accumulator = apply_redux_op(mode, participants.op->type == Type::S32, accumulator,
                                 static_cast<u32>(event.inputs[lane]));
  }
  for (const u32 lane : participants.lanes) event.results[lane] = accumulator;
  return {};
}

void write_results(const Participants& participants, CollectiveEvent& event) {
  const LaneMask predicate_lanes =
      participants.get_details().is_elect ? compute_elect(participants, event)
      : event.kind == OpKind::Shuffle     ? compute_shuffle(participants, event)
      : event.kind == OpKind::Vote        ? compute_vote(participants, event)
      : event.kind == OpKind::Match       ? compute_match(participants, event)
                                          : compute_redux(participants, event);
  Row<u32> results;
  for (u32 lane = 0; lane < kWarpSize; ++lane)
    results[lane] = static_cast<u32>(event.results[lane]);
  blend_row(
      participants.registers.get_row<u32>(participants.op->operands[CollectiveOperand::kResult]),
      results, participants.lanes);
  participants.registers.set_predicate(participants.op->operands[CollectiveOperand::kPredicate],
                                       predicate_lanes, participants.lanes);
}

void perform_collective(Execution& execution, std::span<const Participants> all_participants,
                        const Actor& actor, LaneMask member_mask) {
  CollectiveEvent event{
      .actor = actor, .kind = all_participants.front().op->kind, .member_mask = member_mask};
  if (event.kind != OpKind::SyncWarp) {
    for (const Participants& participants : all_participants) gather_inputs(participants, event);
    for (const Participants& participants : all_participants) write_results(participants, event);
  }
  notify_observers(execution.subscribers.synchronization, [&](Observer& observer) {
    observer.on_collective(execution.get_machine(), event);
  });
}

/// Lanes that pass the same member mask, and that mask.
struct MemberMaskGroup {
  LaneMask lanes;
  LaneMask member_mask;
};

MemberMaskGroup get_first_mask_group(const Row<u32>& member_masks, LaneMask lanes) {
  const u32 mask = member_masks[lanes.get_first_lane()];
  return {find_lanes_equal_to(member_masks, mask) & lanes, LaneMask(mask)};
}

[[gnu::noinline]] void report_lanes_not_in_mask(Execution& execution, MemberMaskGroup mask_group) {
  execution.raise_fault(mask_group.lanes - mask_group.member_mask,
                        {.kind = Fault::Kind::NotInMask, .is_fatal = false});
}

[[gnu::noinline]] HandlerResult wait_for_members(Execution& execution, const Op& op,
                                                 const Row<u32>& member_masks, LaneMask active,
                                                 LaneMask waiting_lanes) {
  if (execution.block_trace != nullptr) return HandlerResult::Yield;
  execution.split_off_inactive_lanes(op, active);
  if (waiting_lanes != active) ++execution.split_group(active - waiting_lanes).pc.value;
  while (waiting_lanes.any()) {
    const MemberMaskGroup mask_group = get_first_mask_group(member_masks, waiting_lanes);
    LaneGroup& group = execution.take_lanes(waiting_lanes, mask_group.lanes);
    group.wait_reason = WaitReason::Collective;
    group.member_mask = mask_group.member_mask | mask_group.lanes;
    prevent_parking(group);  // Other lanes depend on this group's iterations.
  }
  complete_collectives(execution);
  return HandlerResult::Yield;
}

HandlerResult execute_collective(Execution& execution, const Op& op, LaneMask active) {
  const Row<u32> member_masks =
      execution.registers.get_row<u32>(op.operands[CollectiveOperand::kMemberMask]);
  LaneMask waiting_lanes;
  for (LaneMask remaining = active; remaining.any();) {
    const MemberMaskGroup mask_group = get_first_mask_group(member_masks, remaining);
    remaining -= mask_group.lanes;
    if (!mask_group.member_mask.contains_all(mask_group.lanes))
      report_lanes_not_in_mask(execution, mask_group);
    if (active.contains_all(mask_group.member_mask & execution.warp.live_lanes)) {
      const Participants participants{&op, execution.registers, mask_group.lanes};
      perform_collective(execution, {&participants, 1}, execution.make_actor(mask_group.lanes),
                         mask_group.member_mask);
    } else {
      waiting_lanes |= mask_group.lanes;
    }
  }
  return waiting_lanes.none()
             ? HandlerResult::Next
             : wait_for_members(execution, op, member_masks, active, waiting_lanes);
}

/// In block-batched execution, a shuffle or vote by a full warp needs no event.
bool execute_block_collective(Execution* executions, const Op& op, const BlockMask& active) {
  constexpr LaneMask kAllLanes = LaneMask::all();
  const auto is_constant = [&](u32 operand_index) {
    return op.operands[operand_index].file == RegisterFile::Constant;
  };
  const auto get_full_mask_lanes = [&](u32 warp) {
    return find_lanes_equal_to(
        executions[warp].registers.get_row<u32>(op.operands[CollectiveOperand::kMemberMask]),
        kAllLanes.get_bits());
  };
  // Values that depend only on constant operands are computed for the first warp only.
  const bool is_constant_full_mask = is_constant(CollectiveOperand::kMemberMask) &&
                                     get_full_mask_lanes(active.warps.get_first_lane()).is_full();
  Row<u32> source_lanes;
  std::optional<LaneMask> in_range;
  for (const u32 warp : active.warps) {
    const Registers& registers = executions[warp].registers;
    if (!active.lanes[warp].is_full() ||
        !(is_constant_full_mask || get_full_mask_lanes(warp).is_full())) {
      if (execute_collective(executions[warp], op, active.lanes[warp]) != HandlerResult::Next)
        return false;
      continue;
    }
    Row<u32>& results = registers.get_row<u32>(op.operands[CollectiveOperand::kResult]);
    if (op.kind == OpKind::Vote) {
      const u32 result = compute_vote_result(
          op.get_details<CollectiveDetails>().vote_mode,
          registers.get_predicate(op.operands[CollectiveOperand::kInput]), kAllLanes);
      results.fill(result);
      registers.set_predicate(op.operands[CollectiveOperand::kPredicate],
                              result != 0 ? kAllLanes : LaneMask{}, kAllLanes);
      continue;
    }
    if (!in_range || !is_constant(CollectiveOperand::kSelector) ||
        !is_constant(CollectiveOperand::kControl))
      in_range = compute_shuffle_sources(registers, op, source_lanes);
    const Row<u32> inputs = registers.get_row<u32>(op.operands[CollectiveOperand::kInput]);
#pragma GCC unroll 32
    for (u32 lane = 0; lane < kWarpSize; ++lane) results[lane] = inputs[source_lanes[lane]];
    registers.set_predicate(op.operands[CollectiveOperand::kPredicate], *in_range, kAllLanes);
  }
  return true;
}

HandlerResult execute_active_mask(Execution& execution, const Op& op, LaneMask active) {
  Row<u32> row;
  row.fill(active.get_bits());
  blend_row(execution.registers.get_row<u32>(op.operands[0]), row, active);
  return HandlerResult::Next;
}

void complete_warp_wide(Execution& execution) {
  std::vector<LaneGroup>& groups = execution.warp.groups;
  const Op& op = execution.program.get_op(groups.front().pc);
  if (op.kind != OpKind::WarpWide || !std::ranges::all_of(groups, [&](const LaneGroup& group) {
        return group.wait_reason == WaitReason::Collective && group.pc == groups.front().pc &&
               group.call_stack == groups.front().call_stack;
      })) {
    return;
  }
  for (LaneGroup& group : groups) group.wait_reason = WaitReason::None;
  execution.make_reconvergence_tracker().merge_ready_groups();
  execution.switch_to_lane_group(execution.warp.live_lanes.get_first_lane());
  if (execution.get_op_info().warp_wide_handler(execution, op, execution.warp.live_lanes) ==
      HandlerResult::Next) {
    ++execution.get_group().pc.value;
  }
}

HandlerResult execute_warp_wide(Execution& execution, const Op& op, LaneMask active) {
  if (active == execution.warp.live_lanes)
    return execution.get_op_info().warp_wide_handler(execution, op, active);
  Row<u32> member_masks;
  member_masks.fill(LaneMask::all().get_bits());
  return wait_for_members(execution, op, member_masks, active, active);
}

bool is_same_collective(const Op& a, const Op& b) {
  return a.kind == b.kind && a.type == b.type &&
         a.get_details<CollectiveDetails>() == b.get_details<CollectiveDetails>();
}

/// Decodes what all collectives have: `.sync`, and a member mask as the last operand.
void decode_collective(OpBuilder& builder, OpKind kind, u32 operand_count,
                       CollectiveDetails details) {
  builder.consume_required({"sync"});
  builder.expect_operand_count(operand_count, operand_count);
  builder.op.kind = kind;
  builder.op.details = details;
  builder.op.effect_handler =
      CpuDispatch<execute_collective>::get_function(builder.get_cpu_level());
  builder.op.batch_mode = BatchMode::PerWarp;
  builder.add_source(builder.get_operand(operand_count - 1), Type::B32);
}

void set_block_collective_handler(OpBuilder& builder) {
  builder.set_block_handler(
      CpuDispatch<execute_block_collective>::get_function(builder.get_cpu_level()));
}

/// Decodes a result `d` or `d|p`, and an input whose type is one of `types`.
void decode_result_and_input(OpBuilder& builder, std::initializer_list<Type> types) {
  builder.op.type = builder.consume_type(types);
  std::vector<ptx::Operand> results = builder.flatten_operand(builder.get_operand(0));
  results.resize(2);
  builder.add_destination(results[0], Type::B32);
  builder.add_destination(results[1], Type::Pred);
  builder.add_source(builder.get_operand(1), builder.op.type);
}

}  // namespace

void complete_collectives(Execution& execution) {
  Warp& warp = execution.warp;
  bool has_completed_any = false;
  std::vector<Participants> all_participants;
  for (const LaneGroup& first_group : warp.groups) {
    if (first_group.wait_reason != WaitReason::Collective) continue;
    if (execution.program.get_op(first_group.pc).kind == OpKind::WarpWide) continue;
    Actor actor =
        execution.get_machine().make_actor(execution.block, execution.warp_id, first_group);
    all_participants.clear();
    for (const LaneGroup& group : warp.groups) {
      const Op& op = execution.program.get_op(group.pc);
      if (group.wait_reason == WaitReason::Collective &&
          group.member_mask == first_group.member_mask &&
          is_same_collective(op, execution.program.get_op(first_group.pc))) {
        all_participants.push_back({&op, execution.get_registers(group), group.lanes});
        actor.lanes |= group.lanes;
      }
    }
    if (!actor.lanes.contains_all(first_group.member_mask & warp.live_lanes)) continue;
    perform_collective(execution, all_participants, actor, first_group.member_mask);
    for (LaneGroup& group : warp.groups) {
      if (!actor.lanes.contains_all(group.lanes)) continue;
      group.wait_reason = WaitReason::None;
      ++group.pc.value;
    }
    has_completed_any = true;
  }
  if (has_completed_any) execution.make_reconvergence_tracker().merge_ready_groups();
  complete_warp_wide(execution);
}

void decode_sync_warp(OpBuilder& builder) { decode_collective(builder, OpKind::SyncWarp, 1, {}); }

void decode_shuffle(OpBuilder& builder) {
  using enum ShuffleMode;
  const auto mode = builder.consume_required_choice<ShuffleMode>(
      {{"up", Up}, {"down", Down}, {"bfly", Butterfly}, {"idx", Index}});
  decode_collective(builder, OpKind::Shuffle, 5, {.shuffle_mode = mode});
  set_block_collective_handler(builder);
  decode_result_and_input(builder, {Type::B32});
  builder.add_source(builder.get_operand(2), Type::B32);
  builder.add_source(builder.get_operand(3), Type::B32);
}

void decode_vote(OpBuilder& builder) {
  using enum VoteMode;
  const auto mode = builder.consume_required_choice<VoteMode>(
      {{"all", All}, {"any", Any}, {"uni", Uniform}, {"ballot", Ballot}});
  decode_collective(builder, OpKind::Vote, 3, {.vote_mode = mode});
  set_block_collective_handler(builder);
  const bool is_ballot = mode == Ballot;
  builder.op.type = builder.consume_type({is_ballot ? Type::B32 : Type::Pred});
  builder.add_destination(is_ballot ? builder.get_operand(0) : ptx::Operand{}, Type::B32);
  builder.add_destination(is_ballot ? ptx::Operand{} : builder.get_operand(0), Type::Pred);
  builder.add_source(builder.get_operand(1), Type::Pred);
}

void decode_match(OpBuilder& builder) {
  const auto mode = builder.consume_required_choice<MatchMode>(
      {{"any", MatchMode::Any}, {"all", MatchMode::All}});
  decode_collective(builder, OpKind::Match, 3, {.match_mode = mode});
  decode_result_and_input(builder, {Type::B32, Type::B64});
}

void decode_redux(OpBuilder& builder) {
  using enum ReduxMode;
  const auto mode = builder.consume_required_choice<ReduxMode>(
      {{"add", Add}, {"min", Min}, {"max", Max}, {"and", And}, {"or", Or}, {"xor", Xor}});
  decode_collective(builder, OpKind::Redux, 3, {.redux_mode = mode});
  decode_result_and_input(builder, {Type::B32, Type::U32, Type::S32});
}

void decode_elect(OpBuilder& builder) {
  decode_collective(builder, OpKind::Vote, 2, {.is_elect = true});
  const std::vector<ptx::Operand> results = builder.flatten_operand(builder.get_operand(0));
  if (results.size() != 2)
    throw UnsupportedInstruction(
        "the destination must be a pair d|p of a register and a predicate");
  builder.add_destination(results[0], Type::B32);
  builder.add_destination(results[1], Type::Pred);
  builder.add_source(kZeroOperand, Type::Pred);
}

void set_warp_wide_handler(OpBuilder& builder, EffectHandler handler) {
  builder.op.kind = OpKind::WarpWide;
  builder.op.effect_handler = execute_warp_wide;
  builder.info.warp_wide_handler = handler;
  if (builder.can_trace_accesses()) builder.op.batch_mode = BatchMode::PerFullWarp;
}

void decode_active_mask(OpBuilder& builder) {
  builder.expect_operand_count(1, 1);
  builder.mnemonic.consume_modifier("b32");
  builder.add_destination(builder.get_operand(0), Type::B32);
  builder.op.kind = OpKind::ActiveMask;
  builder.op.effect_handler = execute_active_mask;
  builder.op.batch_mode = BatchMode::PerWarp;
}

}  // namespace lanewise::sim
