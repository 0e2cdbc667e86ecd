// Poison is propagated without per-instruction rules: the instruction is re-executed with different
// values in its poisoned input bits, and the result bits that change are poisoned. So `x & 0`, a
// shift that discards the bits, and a `selp` of the other operand all give initialized results.

#include "sim/check/uninit/poison_propagation.hpp"

#include <algorithm>
#include <bit>

#include "sim/isa/collective_ops.hpp"
#include "sim/machine/matrix_fragments.hpp"

namespace lanewise::sim {
namespace {

using ptx::Type;

constexpr u32 kMaxScalarOperands = 8;
constexpr u32 kMaxMatrixOperands = 32;

/// Trial values for poisoned bits. In any type they are zero, NaN or -1, and a large number of each
/// sign.
constexpr std::array<u64, 4> kFillPatterns = {0, ~u64{0}, 0x7b7b'7b7b'7b7b'7b7b,
                                              0xf0f0'f0f0'f0f0'f0f0};

/// Whether each bit of the result depends on at most one bit of each operand.
bool is_bitwise(DataFlow flow) {
  using enum DataFlow;
  return flow == Move || flow == IntegerConversion || flow == Select || flow == Bitwise;
}

/// The bits of an arithmetic result that could change, given the `changed_bits` observed in the
/// trials.
u64 widen_changed_bits(u64 changed_bits, Type type) {
  const bool is_packed_pair =
      type == Type::F16x2 || type == Type::Bf16x2 || type == Type::U16x2 || type == Type::S16x2;
  if (is_packed_pair)
    return ((changed_bits & 0xffffU) != 0 ? 0xffffU : 0U) |
           (changed_bits > 0xffffU ? 0xffff0000U : 0U);
  if (changed_bits == 0) return 0;
  return get_type_bit_mask(type) & (ptx::is_float(type) ? ~u64{0} : changed_bits | -changed_bits);
}

Row<u64> read_row(const Registers& registers, Slot slot, Type type) {
  Row<u64> row;
  if (type == Type::Pred) {
    const LaneMask true_lanes = registers.get_predicate(slot);
    for (u32 lane = 0; lane < kWarpSize; ++lane) row[lane] = true_lanes.contains(lane) ? 1 : 0;
  } else if (slot.file == RegisterFile::Wide || ptx::get_type_size(type) == 8) {
    row = registers.get_row<u64>(slot);
  } else {
    std::ranges::copy(registers.get_row<u32>(slot), row.begin());
  }
  return row;
}

void write_row(const Registers& registers, Slot slot, Type type, const Row<u64>& row) {
  if (type == Type::Pred) {
    u32 true_lanes = 0;
    for (u32 lane = 0; lane < kWarpSize; ++lane) true_lanes |= row[lane] != 0 ? kLaneBits[lane] : 0;
    registers.set_predicate(slot, LaneMask(true_lanes), LaneMask::all());
  } else if (ptx::get_type_size(type) == 8) {
    registers.get_row<u64>(slot) = row;
  } else {
    Row<u32>& narrow = registers.get_row<u32>(slot);
    for (u32 lane = 0; lane < kWarpSize; ++lane) narrow[lane] = static_cast<u32>(row[lane]);
  }
}

/// Re-executes an instruction on scratch copies of its operands, to find which result bits depend
/// on poisoned bits.
template <u32 MaxOperands>
class PoisonProbe {
 public:
  PoisonProbe(const Op& op, const OpInfo& info, const Registers& values, LaneMask lanes,
              const RegisterPoison& register_poison)
      : op_(op), info_(info), lanes_(lanes) {
    scratch_.files.fill(scratch_storage_.front().bytes.data());
    for (u32 operand = 0; operand < info.operands.size(); ++operand) {
      slots_[operand] = {operand * static_cast<u32>(sizeof(Row<u64>))};
      const OperandUse& use = info.operands[operand];
      if (use.is_written) continue;
      const Slot slot = info.get_unstaged_slot(operand);
      SourceOperand& source = sources_[source_count_++];
      source = {operand, slot, read_row(values, slot, use.type)};
      for (const u32 lane : register_poison.get_poisoned_lanes(slot) & lanes) {
        source.poison_bits[lane] =
            register_poison.get_poison(slot, lane).bits & get_type_bit_mask(use.type);
        source.masked_values[lane] &= ~source.poison_bits[lane];
        if (source.poison_bits[lane] != 0) source.poisoned_lanes |= LaneMask::from_lane(lane);
      }
      write_row(scratch_, slots_[operand], use.type, source.masked_values);
      if (source.poisoned_lanes.any()) poisoned_operands_[poisoned_operand_count_++] = &source;
    }
  }

  /// Tries every combination of all zeros and all ones in the poisoned bits of each operand.
  void run_bitwise_trials() {
    for (u32 trial = 0; trial < 1U << poisoned_operand_count_; ++trial) {
      for (u32 index = 0; index < poisoned_operand_count_; ++index) {
        fill_poison_bits(*poisoned_operands_[index],
                         [&](u32 /*lane*/) { return -u64{trial >> index & 1U}; });
      }
      run_trial(trial == 0 ? nullptr : poisoned_operands_[std::bit_width(trial) - 1]);
    }
  }

  void run_numeric_trials() {
    for (u32 trial = 0; trial < kFillPatterns.size(); ++trial) {
      for (u32 index = 0; index < poisoned_operand_count_; ++index) {
        const u64 pattern = kFillPatterns[(trial + index) % kFillPatterns.size()];
        fill_poison_bits(*poisoned_operands_[index], [&](u32 /*lane*/) { return pattern; });
      }
      run_trial(nullptr);
    }
    // An equality test changes only when the operands match, so also try the other operand's value.
    for (u32 index = 0; index < poisoned_operand_count_; ++index) {
      const SourceOperand& other =
          sources_[poisoned_operands_[index] == sources_.data() ? source_count_ > 1 : 0];
      fill_poison_bits(*poisoned_operands_[index],
                       [&](u32 lane) { return other.masked_values[lane]; });
    }
    run_trial(nullptr);
  }

  /// Gives all operands the same pattern, since a NaN in any one would hide the others.
  void run_matrix_trials() {
    for (const u64 pattern : std::span(kFillPatterns).first(3)) {
      for (u32 index = 0; index < poisoned_operand_count_; ++index)
        fill_poison_bits(*poisoned_operands_[index], [&](u32 /*lane*/) { return pattern; });
      run_trial(nullptr);
    }
  }

  u64 get_changed_bits(u32 operand, u32 lane) const { return changed_bits_[operand][lane]; }
  /// The poisoned operand that the changed result of `lane` is attributed to.
  Slot get_poison_source_slot(u32 lane) const {
    const SourceOperand* source = poison_sources_[lane];
    for (u32 index = 0; source == nullptr || !source->poisoned_lanes.contains(lane); ++index) {
      source = poisoned_operands_[index];
    }
    return source->slot;
  }

 private:
  struct SourceOperand {
    u32 operand;
    Slot slot;
    /// The value with its poisoned bits cleared.
    Row<u64> masked_values;
    Row<u64> poison_bits;
    LaneMask poisoned_lanes;
  };

  template <class GetPattern>
  void fill_poison_bits(const SourceOperand& source, GetPattern get_pattern) {
    Row<u64> row;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      row[lane] = source.masked_values[lane] | (get_pattern(lane) & source.poison_bits[lane]);
    }
    write_row(scratch_, slots_[source.operand], info_.operands[source.operand].type, row);
  }

  void run_trial(const SourceOperand* varied_source) {
    const ComputeHandler handler =
        op_.compute_handler != nullptr ? op_.compute_handler : info_.staging.compute_handler;
    if (op_.find_details<WmmaMultiplyDetails>() != nullptr) {
      multiply_wmma_fragments(op_, info_, scratch_, slots_.data(), lanes_);
    } else {
      handler(scratch_, slots_.data(), op_.modifiers.bits, lanes_);
    }
    for (u32 operand = 0; operand < info_.operands.size(); ++operand) {
      if (!info_.operands[operand].is_written) continue;
      const Row<u64> result = read_row(scratch_, slots_[operand], info_.operands[operand].type);
      if (!has_run_) baseline_results_[operand] = result;
      for (const u32 lane : lanes_) {
        const u64 difference = result[lane] ^ baseline_results_[operand][lane];
        changed_bits_[operand][lane] |= difference;
        if (difference != 0 && poison_sources_[lane] == nullptr)
          poison_sources_[lane] = varied_source;
      }
    }
    has_run_ = true;
  }

  std::array<CacheLine, MaxOperands * sizeof(Row<u64>) / sizeof(CacheLine)> scratch_storage_;
  const Op& op_;
  const OpInfo& info_;
  Registers scratch_;
  std::array<Slot, MaxOperands> slots_;
  std::array<SourceOperand, MaxOperands> sources_;
  /// The sources that have poisoned bits.
  std::array<const SourceOperand*, MaxOperands> poisoned_operands_{};
  std::array<Row<u64>, MaxOperands> baseline_results_;
  std::array<Row<u64>, MaxOperands> changed_bits_{};
  Row<const SourceOperand*> poison_sources_{};
  LaneMask lanes_;
  u32 source_count_ = 0;
  u32 poisoned_operand_count_ = 0;
  bool has_run_ = false;
};

void probe_results(const Op& op, const OpInfo& info, const Registers& values, LaneMask lanes,
                   RegisterPoison& register_poison) {
  PoisonProbe<kMaxScalarOperands> probe(op, info, values, lanes, register_poison);
  const bool is_bitwise_op = is_bitwise(info.data_flow);
  if (is_bitwise_op) {
    probe.run_bitwise_trials();
  } else {
    probe.run_numeric_trials();
  }
  for (const u32 lane : lanes) {
    // Read the source's poison first, because a result may overwrite that register.
    Poison result;
    for (u32 operand = 0; operand < info.operands.size(); ++operand) {
      if (probe.get_changed_bits(operand, lane) != 0)
        result = register_poison.get_poison(probe.get_poison_source_slot(lane), lane);
    }
    result.origin.is_computed |= !is_bitwise_op;
    for (u32 operand = 0; operand < info.operands.size(); ++operand) {
      const OperandUse& use = info.operands[operand];
      if (!use.is_written) continue;
      const u64 changed_bits = probe.get_changed_bits(operand, lane);
      result.bits = is_bitwise_op ? changed_bits : widen_changed_bits(changed_bits, use.type);
      register_poison.set_poison(info.get_unstaged_slot(operand), lane, result);
    }
  }
}

/// The bits of the result of `lane` that depend on the inputs of `poisoned_lanes`.
u64 get_vote_poison_bits(const Op& op, const CollectiveEvent& event, LaneMask poisoned_lanes,
                         u32 lane) {
  constexpr u64 kAllBits = make_low_bit_mask(32);
  if (op.kind == OpKind::Match)
    return poisoned_lanes.contains(lane) ? kAllBits : poisoned_lanes.get_bits();
  if (op.kind == OpKind::Redux) return kAllBits;
  LaneMask true_lanes;
  for (const u32 voter : event.actor.lanes - poisoned_lanes) {
    if (event.inputs[voter] != 0) true_lanes |= LaneMask::from_lane(voter);
  }
  const VoteMode mode = op.get_details<CollectiveDetails>().vote_mode;
  return compute_vote_result(mode, true_lanes, event.actor.lanes) ^
         compute_vote_result(mode, true_lanes | poisoned_lanes, event.actor.lanes);
}

}  // namespace

void propagate_through_op(const Op& op, const OpInfo& info, const Registers& values,
                          LaneMask active_lanes, RegisterPoison& register_poison) {
  const auto operand_count = static_cast<u32>(info.operands.size());
  LaneMask poisoned_lanes;
  for (u32 operand = 0; op.kind == OpKind::Compute && operand < operand_count; ++operand) {
    if (!info.operands[operand].is_written)
      poisoned_lanes |= register_poison.get_poisoned_lanes(info.get_unstaged_slot(operand));
  }
  poisoned_lanes &= operand_count <= kMaxScalarOperands ? active_lanes : LaneMask{};

  if (poisoned_lanes.any() &&
      (op.compute_handler != nullptr || info.staging.compute_handler != nullptr)) {
    probe_results(op, info, values, poisoned_lanes, register_poison);
  } else {
    // The only instructions without a compute handler convert or classify an address.
    for (const u32 lane : poisoned_lanes) {
      const Poison address_poison = register_poison.get_poison(op.operands[1], lane);
      register_poison.set_poison(op.operands[0], lane,
                                 {get_type_bit_mask(info.operands[0].type), address_poison.origin});
    }
  }
  for (u32 operand = 0; operand < operand_count; ++operand) {
    if (info.operands[operand].is_written)
      register_poison.unpoison(info.get_unstaged_slot(operand), active_lanes - poisoned_lanes);
  }
}

void propagate_through_matrix_multiply(const Op& op, const OpInfo& info, const Registers& values,
                                       RegisterPoison& register_poison) {
  std::optional<PoisonOrigin> origin;
  for (const OperandUse& use : info.operands) {
    const LaneMask lanes = register_poison.get_poisoned_lanes(use.slot);
    if (!origin && !use.is_written && lanes.any())
      origin = register_poison.get_poison(use.slot, lanes.get_first_lane()).origin;
  }
  std::optional<PoisonProbe<kMaxMatrixOperands>> probe;
  if (origin && info.operands.size() <= kMaxMatrixOperands) {
    probe.emplace(op, info, values, LaneMask::all(), register_poison).run_matrix_trials();
  }
  // The registers of D come first, and those of C last.
  const auto result_count =
      static_cast<u32>(std::ranges::count(info.operands, true, &OperandUse::is_written));
  for (u32 operand = 0; operand < result_count; ++operand) {
    const OperandUse& result = info.operands[operand];
    if (!probe) {
      register_poison.unpoison(result.slot, LaneMask::all());
      continue;
    }
    const Slot addend = info.operands[info.operands.size() - result_count + operand].slot;
    // A 32-bit register may hold two results.
    const Type type = ptx::get_type_size(result.type) == 8 ? Type::F64 : Type::F16x2;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      Poison poison = register_poison.get_poison(addend, lane);
      if (poison.bits == 0) poison.origin = *origin;
      poison.origin.is_computed = true;
      poison.bits = widen_changed_bits(probe->get_changed_bits(operand, lane), type);
      register_poison.set_poison(result.slot, lane, poison);
    }
  }
}

void propagate_through_collective(const Machine& machine, const Warp& warp,
                                  const CollectiveEvent& event, RegisterPoison& register_poison) {
  // The participating lanes may be at different instructions.
  const auto for_each_participant = [&](auto callback) {
    for (const LaneGroup& group : warp.groups) {
      if (!group.lanes.intersects(event.actor.lanes)) continue;
      register_poison.enter_frame(group.get_frame_base());
      callback(machine.get_program().get_op(group.pc), group.lanes & event.actor.lanes);
    }
  };

  Row<Poison> inputs;
  LaneMask poisoned_lanes;
  for_each_participant([&](const Op& op, LaneMask lanes) {
    for (const u32 lane :
         register_poison.get_poisoned_lanes(op.operands[CollectiveOperand::kInput]) & lanes) {
      inputs[lane] = register_poison.get_poison(op.operands[CollectiveOperand::kInput], lane);
      poisoned_lanes |= LaneMask::from_lane(lane);
    }
  });

  for_each_participant([&](const Op& op, LaneMask lanes) {
    register_poison.unpoison(op.operands[CollectiveOperand::kPredicate], lanes);
    for (const u32 lane : lanes) {
      Poison result;
      if (op.kind != OpKind::Shuffle) {
        if (poisoned_lanes.any()) {
          result = {get_vote_poison_bits(op, event, poisoned_lanes, lane),
                    inputs[poisoned_lanes.get_first_lane()].origin};
          result.origin.is_computed = true;
        }
      } else if (const Poison& selector =
                     register_poison.get_poison(op.operands[CollectiveOperand::kSelector], lane);
                 selector.bits % kWarpSize != 0) {
        result = {make_low_bit_mask(32), selector.origin};
      } else if (event.inactive_source_readers.contains(lane)) {
        result = {make_low_bit_mask(32),
                  {event.actor.pc, event.actor.site, event.actor.get_thread_id(lane), std::nullopt,
                   event.source_lanes[lane], true}};
      } else {
        result = inputs[event.source_lanes[lane]];
      }
      register_poison.set_poison(op.operands[CollectiveOperand::kResult], lane, result);
      if (op.type == Type::Pred)
        register_poison.set_poison(op.operands[CollectiveOperand::kPredicate], lane, result);
    }
  });
}

}  // namespace lanewise::sim
