#include "ui/visualization/model/stop_search.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/format.h>

#include "support/input_error.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

constexpr u64 kSearchBatchSteps = 1U << 12U;

/// Ranks `op` as the stop point of its source line: 2 for an access or synchronization, 1 for a
/// conditional branch, and 0 for arithmetic, jumps and parameter or local accesses.
int get_stop_priority(const Op& op) {
  const bool is_thread_private =
      op.kind == OpKind::Compute || op.space == ptx::Space::Param || op.space == ptx::Space::Local;
  if (op.kind == OpKind::Branch) return op.guard.file == RegisterFile::Predicate ? 1 : 0;
  return is_thread_private ? 0 : 2;
}

/// Marks the PCs at which a source line counts as executed. The compiler scatters a line's code, so
/// each contiguous sequence contributes its last instruction of highest priority. Priority 0 counts
/// only if the line has nothing higher.
std::vector<bool> find_line_stop_pcs(const Program& program) {
  const auto get_line_key = [&](u32 pc) {
    const ptx::Location location = program.get_location(Pc{pc});
    return std::pair(location.file, location.line);
  };
  std::set<std::pair<u32, u32>> significant_lines;
  for (u32 pc = 0; pc < program.ops.size(); ++pc) {
    if (get_stop_priority(program.ops[pc]) > 0) significant_lines.insert(get_line_key(pc));
  }
  std::vector<bool> is_stop(program.ops.size());
  u32 best_pc = 0;
  for (u32 pc = 0; pc < program.ops.size(); ++pc) {
    if (get_stop_priority(program.ops[pc]) >= get_stop_priority(program.ops[best_pc])) best_pc = pc;
    const bool sequence_continues =
        pc + 1 < program.ops.size() && get_line_key(pc + 1) == get_line_key(pc) &&
        program.ops[pc].kind != OpKind::Branch && !program.ops[pc + 1].is_reconvergence_point;
    if (sequence_continues) continue;
    is_stop[best_pc] =
        program.is_user_code(Pc{pc}) && (get_stop_priority(program.ops[best_pc]) > 0 ||
                                         !significant_lines.contains(get_line_key(pc)));
    best_pc = pc + 1;
  }
  return is_stop;
}

// Records the first stop of a replay in a forward search, and the last in a backward search.
class StopFinder final : public Observer {
 public:
  std::optional<StopHit> hit;

  StopFinder(const Launch& launch, const StopConditions& conditions, Direction direction)
      : stop_conditions_(conditions), keeps_first_hit_(direction == Direction::Forward) {
    const Program& program = *launch.program;
    is_stop_ = find_line_stop_pcs(program);
    for (Pc pc; pc.value < is_stop_.size() && !conditions.stops_at_every_line; ++pc.value) {
      if (!is_stop_[pc.value]) continue;
      const ptx::Location location = program.get_location(pc);
      const auto breakpoint =
          conditions.breakpoints.find({program.module->files[location.file].path, location.line});
      is_stop_[pc.value] = breakpoint != conditions.breakpoints.end();
      if (breakpoint != conditions.breakpoints.end() && !breakpoint->second.empty()) {
        breakpoint_conditions_.emplace(pc, parse_breakpoint_condition(breakpoint->second, launch));
      }
    }
  }

  Subscribers get_subscribers() {
    Subscribers subscribers;
    if (stop_conditions_.stops_at_every_line || !stop_conditions_.breakpoints.empty())
      subscribers.instructions = {this};
    if (!stop_conditions_.watchpoints.empty())
      subscribers.shared_accesses = subscribers.global_accesses = {this};
    if (stop_conditions_.stops_at_barriers) subscribers.synchronization = {this};
    return subscribers;
  }

  void on_instruction(const Machine& machine, const InstructionEvent& event) override {
    const Actor& actor = event.actor;
    if (stop_conditions_.warp_filter && (actor.block != stop_conditions_.warp_filter->block ||
                                         actor.warp != stop_conditions_.warp_filter->warp))
      return;
    const OpKind kind = machine.get_program().get_op(actor.pc).kind;
    const LaneMask lanes = kind == OpKind::Branch ? event.group_lanes : actor.lanes;
    const bool is_stop =
        is_stop_[actor.pc.value] || (stop_conditions_.warp_filter && kind == OpKind::Exit);
    if (lanes.none() || !is_stop) return;
    const auto condition = breakpoint_conditions_.find(actor.pc);
    if (condition == breakpoint_conditions_.end()) return record_hit(machine, {});
    Row<i64> condition_values{};
    condition->second.evaluate(actor.block.value * machine.get_launch().block.count() +
                                   actor.get_thread_id(0).get_index_in_block(),
                               condition_values);
    for (const u32 lane : lanes) {
      if (condition_values[lane] != 0) return record_hit(machine, {.lane = lane});
    }
  }

  void on_access(const Machine& machine, const AccessEvent& access) override {
    if (access.kind == AccessKind::Read || access.copy_stage == CopyStage::Issued) return;
    for (const StorageLocation& watchpoint : stop_conditions_.watchpoints) {
      if (watchpoint.space != access.space) continue;
      if (access.space == ptx::Space::Shared && access.owner_block != watchpoint.thread.block)
        continue;
      for (const u32 lane :
           access.kind == AccessKind::Atomic ? access.stored_lanes : access.actor.lanes) {
        const u64 start = get_lane_address(access, lane);
        if (start < watchpoint.address + ptx::get_type_size(watchpoint.type) &&
            watchpoint.address < start + access.size_bytes) {
          return record_hit(machine, {.lane = lane});
        }
      }
    }
  }

  void on_barrier_release(const Machine& machine, const BarrierReleaseEvent& /*event*/) override {
    record_hit(machine, {});
  }

 private:
  void record_hit(const Machine& machine, StopHit stop) {
    stop.step = machine.get_counters().warp_instructions;
    if (!hit || !keeps_first_hit_) hit = stop;
  }

  const StopConditions& stop_conditions_;
  bool keeps_first_hit_;
  std::vector<bool> is_stop_;
  std::map<Pc, Expression> breakpoint_conditions_;
};

}  // namespace

Expression parse_breakpoint_condition(std::string_view condition, const Launch& launch) {
  const std::string thread = fmt::format("(i%{})", launch.block.count());
  const std::string block = fmt::format("(i/{})", launch.block.count());
  std::map<std::string, std::string, std::less<>> substitutions = {
      {"lane", thread + "%32"}, {"warp", thread + "/32"}, {"thread", thread}, {"block", block}};
  for (const auto& [name, index, extent] :
       {std::tuple("threadIdx", thread, launch.block), {"blockIdx", block, launch.grid}}) {
    substitutions[fmt::format("{}.x", name)] = fmt::format("{}%{}", index, extent.x);
    substitutions[fmt::format("{}.y", name)] = fmt::format("{}/{}%{}", index, extent.x, extent.y);
    substitutions[fmt::format("{}.z", name)] =
        fmt::format("{}/{}", index, u64{extent.x} * extent.y);
  }

  std::string expression_text;
  for (std::string_view text = condition; !text.empty();) {
    const auto* word_end = std::ranges::find_if_not(text, [](u8 character) {
      return std::isalnum(character) != 0 || character == '.' || character == '_';
    });
    const std::string_view word =
        text.substr(0, std::max<std::ptrdiff_t>(word_end - text.begin(), 1));
    text.remove_prefix(word.size());
    if (const auto substitution = substitutions.find(word); substitution != substitutions.end()) {
      expression_text += "(" + substitution->second + ")";
    } else if (std::isalpha(static_cast<u8>(word[0])) != 0) {
      throw InputError(fmt::format(
          "a condition may use lane, warp, thread, block, threadIdx.x and blockIdx.x, but not {}",
          word));
    } else {
      expression_text += word;
    }
  }
  try {
    return Expression(expression_text);
  } catch (const InputError&) {
    throw InputError(fmt::format(
        "invalid condition '{}': expected a C expression such as lane == 3 && block > 0",
        condition));
  }
}

std::optional<StopHit> find_stop(const CheckpointList& checkpoints, u64 step_count, u64 start_step,
                                 Direction direction, const StopConditions& conditions,
                                 ProgressToken& token) {
  StopFinder finder(checkpoints.states.front()->get_machine().get_launch(), conditions, direction);
  const Subscribers subscribers = finder.get_subscribers();
  if (direction == Direction::Forward) {
    for (ReplayState replay = checkpoints.replay_to(start_step);
         replay.is_running() && !finder.hit && !token.is_canceled;) {
      replay.run(kSearchBatchSteps, subscribers);
      token.progress = replay.get_step_count() < step_count
                           ? static_cast<float>(replay.get_step_count() - start_step) /
                                 static_cast<float>(step_count - start_step)
                           : -1;
    }
    return finder.hit;
  }
  // Search backward by replaying one checkpoint interval at a time, latest first.
  for (u64 interval_end = start_step == 0 ? 0 : start_step - 1;
       interval_end > 0 && !finder.hit && !token.is_canceled;) {
    ReplayState replay = *checkpoints.states[checkpoints.find_index(interval_end - 1)];
    const u64 interval_start = replay.get_step_count();
    replay.run(interval_end - interval_start, subscribers);
    interval_end = interval_start;
    token.progress = 1 - static_cast<float>(interval_end) / static_cast<float>(start_step);
  }
  return finder.hit;
}

}  // namespace lanewise::ui
