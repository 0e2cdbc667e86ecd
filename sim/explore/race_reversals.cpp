#include "sim/explore/race_reversals.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "sim/explore/unchecked_simulation.hpp"
#include "sim/machine/memory/access_conflict.hpp"

namespace lanewise::sim {
namespace {

/// Only this many accesses at the start of a run are observed; other schedules cover the remainder.
constexpr u64 kMaxLaneAccesses = u64{1} << 20;
constexpr u64 kLimitCheckSteps = 1024;

class RaceReversalFinder final : public Observer {
 public:
  bool is_at_limit() const { return lane_access_count_ > kMaxLaneAccesses; }

  void on_instruction(const Machine& machine, const InstructionEvent& event) override {
    Actor actor = event.actor;
    if (machine.get_program().get_op(actor.pc).kind != OpKind::ActiveMask ||
        actor.lanes.count() < 2)
      return;
    for (u32 lanes_to_skip = actor.lanes.count() / 2; lanes_to_skip != 0; --lanes_to_skip) {
      actor.lanes -= LaneMask::from_lane(actor.lanes.get_first_lane());
    }
    record_reversal({false, actor.pc, actor.pc, ThreadDistance::SameWarp},
                    make_suspend_entry(actor, get_step_index(machine)));
  }

  void on_barrier_release(const Machine&, const BarrierReleaseEvent& event) override {
    if (event.is_block_wide) ++barrier_epochs_[event.block.value];
  }

  void on_access(const Machine& machine, const AccessEvent& event) override {
    if (event.copy_stage != CopyStage::None || event.space == ptx::Space::Const) return;
    const u64 base = event.space == ptx::Space::Shared ? ~(event.owner_block.value + 1) << 32U
                                                       : event.base.value;
    LaneAccess access{event.actor, 0, event.kind, get_step_index(machine),
                      barrier_epochs_[event.actor.block.value]};
    for (const u32 lane : event.actor.lanes) {
      ++lane_access_count_;
      access.lane = lane;
      ShadowCell& cell = shadow_cells_[base + event.offsets[lane]];
      if (cell.last_write) record_if_conflicting(*cell.last_write, access);
      if (cell.first_owner_write && cell.first_owner_write->step != cell.last_write->step)
        record_if_conflicting(*cell.first_owner_write, access);
      if (is_write(event.kind) &&
          (!cell.first_owner_write || cell.first_owner_write->get_thread() != access.get_thread()))
        cell.first_owner_write = access;
      if (cell.last_read) record_if_conflicting(*cell.last_read, access);
      (is_write(event.kind) ? cell.last_write : cell.last_read) = access;
    }
  }

  std::vector<ScriptEntry> get_reversals() const {
    std::vector<ScriptEntry> reversals;
    for (const auto member : {&Occurrences::first, &Occurrences::last}) {
      for (const auto& [pair, occurrences] : pairs_) {
        if (!std::ranges::contains(reversals, occurrences.*member))
          reversals.push_back(occurrences.*member);
      }
    }
    return reversals;
  }

 private:
  struct ConflictPair {
    bool both_atomic = false;
    Pc earlier;
    Pc later;
    ThreadDistance distance = ThreadDistance::SameWarp;

    friend auto operator<=>(const ConflictPair&, const ConflictPair&) = default;
  };
  struct Occurrences {
    ScriptEntry first;
    ScriptEntry last;
  };
  struct LaneAccess {
    Actor actor;
    u32 lane = 0;
    AccessKind kind = AccessKind::Read;
    u64 step = 0;
    u64 epoch = 0;

    ThreadId get_thread() const { return actor.get_thread_id(lane); }
  };
  struct ShadowCell {
    std::optional<LaneAccess> last_read;
    std::optional<LaneAccess> last_write;
    /// The first of the last writer's consecutive writes, such as its acquisition of a lock.
    std::optional<LaneAccess> first_owner_write;
  };
  static constexpr std::size_t kMaxConflictPairs = 2048;

  static u64 get_step_index(const Machine& machine) {
    return machine.get_counters().warp_instructions - 1;
  }

  // Morally strong accesses count too: they are not a data race, but their order can change the
  // result.
  void record_if_conflicting(const LaneAccess& earlier, const LaneAccess& later) {
    if (!are_conflicting(earlier.kind, later.kind) || earlier.get_thread() == later.get_thread())
      return;
    const ThreadDistance distance = get_thread_distance(earlier.get_thread(), later.get_thread());
    if (distance != ThreadDistance::SameGrid && earlier.epoch != later.epoch) return;
    ScriptEntry hold = make_suspend_entry(earlier.actor, earlier.step);
    if (distance == ThreadDistance::SameWarp) hold.lanes = LaneMask::from_lane(earlier.lane);
    record_reversal({earlier.kind == AccessKind::Atomic && later.kind == AccessKind::Atomic,
                     earlier.actor.pc, later.actor.pc, distance},
                    hold);
  }

  void record_reversal(const ConflictPair& pair, const ScriptEntry& hold) {
    if (pairs_.size() < kMaxConflictPairs) pairs_.try_emplace(pair, hold).first->second.last = hold;
  }

  std::unordered_map<u64, ShadowCell> shadow_cells_;
  std::unordered_map<u64, u64> barrier_epochs_;
  std::map<ConflictPair, Occurrences> pairs_;
  u64 lane_access_count_ = 0;
};

}  // namespace

std::vector<ScriptEntry> find_race_reversals(const Launch& launch) {
  RaceReversalFinder finder;
  for (UncheckedSimulation probe(launch, {}); probe.is_running() && !finder.is_at_limit();)
    probe.run(finder, kLimitCheckSteps);
  return finder.get_reversals();
}

}  // namespace lanewise::sim
