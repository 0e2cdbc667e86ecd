#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "sim/check/checker.hpp"
#include "sim/check/name_formatting.hpp"
#include "sim/machine/decode/op_builder.hpp"

namespace lanewise::sim {
namespace {

// A line gets a note if its regions run at least kMinInstructions, and 1/kMinFractionDivisor of all
// instructions, with at most kMaxAverageLanes active lanes on average.
constexpr u64 kMinInstructions = 256;
constexpr u64 kMinFractionDivisor = 10;
constexpr u64 kMaxAverageLanes = 20;
/// Work that a leader lane does alone is ignored if it averages fewer instructions per divergence
/// than this.
constexpr u64 kMinLeaderInstructions = 256;

bool is_unconditional_branch(const Op& op) {
  return op.kind == OpKind::Branch && !is_register(op.guard);
}

bool ends_straight_line(const Op& op) {
  return op.kind == OpKind::Branch || op.kind == OpKind::Exit || op.kind == OpKind::Return;
}

/// The lanes with threadIdx.x == 0, and lane 0.
LaneMask get_leader_lanes(WarpId warp, u32 block_dim_x) {
  LaneMask leaders = LaneMask::from_lane(0);
  for (u32 lane = block_dim_x - warp.value * kWarpSize % block_dim_x; lane < kWarpSize;
       lane += block_dim_x) {
    leaders |= LaneMask::from_lane(lane);
  }
  return leaders;
}

// Reports a note for each source line whose divergent branches make much of a launch run with few
// active lanes. Instructions are counted per straight-line sequence, so only branch events are
// needed.
class DivergenceChecker final : public Checker {
 public:
  explicit DivergenceChecker(const Launch& launch);
  void subscribe(Subscribers& subscribers) override {
    subscribers.control_flow.push_back(this);
    subscribers.lifecycle.push_back(this);
  }

  void on_branch(const Machine& machine, const BranchEvent& event) override;
  void on_block_end(const Machine& machine, BlockId block) override;
  bool can_accept_trace(const Machine& machine, const BlockTrace& trace) override;
  void commit_trace(const Machine& machine, const BlockTrace& trace) override;
  void join(Checker& fork, u64 start_step) override;
  // Fills in `finding` from the current totals of its source line. Returns false if they are below
  // the thresholds for a note.
  bool finalize_finding(Finding& finding) const override;

 private:
  // Statistics of the code between a reconvergence point and the branches that reconverge there.
  struct DivergentRegion {
    // The first branch that diverged.
    std::optional<Pc> site;
    u64 divergence_count = 0;
    u64 instruction_count = 0;
    u64 lane_instruction_count = 0;
    // Instructions that a leader lane ran alone, as under `if (threadIdx.x == 0)`.
    u64 leader_instruction_count = 0;
    // The lanes diverge because some of them poll a flag or a lock.
    bool is_spin_wait = false;
    // The note for the region's first divergence.
    FindingLog first_note;
  };

  void initialize_tables();
  // Counts the instructions from `start` to `stop_pc` or the next conditional branch, following
  // unconditional jumps.
  u32 get_path_length(Pc start, std::optional<Pc> stop_pc) const;
  void add_path(const BranchRecord& branch, LaneMask path_lanes, Pc start);
  void add_branch(const BranchRecord& branch);
  bool has_divergence_at(Pc reconvergence_pc) const {
    return !regions_.empty() && regions_[reconvergence_pc.value].site;
  }

  std::shared_ptr<const Program> program_;
  // Indexed by warp: lane 0 and the lanes with threadIdx.x == 0.
  std::vector<LaneMask> leader_lanes_;
  // Indexed by pc: the next branch, exit or return at or after it.
  std::vector<u32> straight_line_ends_;
  // Indexed by the pc of the reconvergence point.
  std::vector<DivergentRegion> regions_;
  u64 total_instructions_ = 0;
};

DivergenceChecker::DivergenceChecker(const Launch& launch) : program_(launch.program) {
  for (WarpId warp; warp.value < launch.get_warps_per_block(); ++warp.value)
    leader_lanes_.push_back(get_leader_lanes(warp, launch.block.x));
}

void DivergenceChecker::initialize_tables() {
  const auto op_count = static_cast<u32>(program_->ops.size());
  regions_.resize(op_count);
  straight_line_ends_.resize(op_count, op_count - 1);
  for (u32 pc = op_count - 1; pc-- > 0;) {
    straight_line_ends_[pc] =
        ends_straight_line(program_->get_op({pc})) ? pc : straight_line_ends_[pc + 1];
  }
}

u32 DivergenceChecker::get_path_length(Pc start, std::optional<Pc> stop_pc) const {
  constexpr u32 kMaxJumps = 8;
  u32 length = 0;
  for (u32 jump_count = 0; jump_count < kMaxJumps; ++jump_count) {
    const u32 end = straight_line_ends_[start.value];
    if (stop_pc && start <= *stop_pc && stop_pc->value <= end)
      return length + stop_pc->value - start.value;
    length += end + 1 - start.value;
    if (!is_unconditional_branch(program_->get_op({end}))) break;
    start = program_->get_op({end}).target;
  }
  return length;
}

void DivergenceChecker::add_path(const BranchRecord& branch, LaneMask path_lanes, Pc start) {
  if (path_lanes.none() || path_lanes == branch.live || start == branch.reconvergence_pc) return;
  // Under a bounds guard such as `i < n`, the active lanes are already packed at the start of each
  // row.
  const LaneMask leaders = leader_lanes_[branch.warp.value];
  const bool is_packed = leaders.contains_all(path_lanes - LaneMask(path_lanes.get_bits() << 1U));
  if (is_packed && path_lanes.count() > 1) return;

  const u32 length = get_path_length(start, branch.reconvergence_pc);
  DivergentRegion& region = regions_[branch.reconvergence_pc.value];
  region.instruction_count += length;
  region.lane_instruction_count += u64{length} * path_lanes.count();
  if (is_packed) region.leader_instruction_count += length;
}

void DivergenceChecker::add_branch(const BranchRecord& branch) {
  if (branch.is_divergent()) ++regions_[branch.reconvergence_pc.value].divergence_count;
  add_path(branch, branch.taken, program_->get_op(branch.pc).target);
  add_path(branch, branch.lanes - branch.taken, {branch.pc.value + 1});
}

void DivergenceChecker::on_branch(const Machine& machine, const BranchEvent& event) {
  const Actor& actor = event.actor;
  total_instructions_ = machine.get_counters().warp_instructions;
  const bool diverges = event.taken_lanes.any() && event.taken_lanes != actor.lanes;
  if (!diverges && actor.lanes.is_full()) return;

  const Warp& warp = machine.find_block(actor.block)->warps[actor.warp.value];
  const Op& op = program_->get_op(actor.pc);
  const auto enclosing = std::find_if(
      warp.reconvergence_points.rbegin(), warp.reconvergence_points.rend(),
      [&](const ReconvergencePoint& point) { return point.lanes.contains_all(actor.lanes); });
  if (diverges ? !op.reconvergence_pc : enclosing == warp.reconvergence_points.rend()) return;
  const Pc reconvergence_pc = diverges ? *op.reconvergence_pc : enclosing->pc;

  if (regions_.empty()) initialize_tables();
  DivergentRegion& region = regions_[reconvergence_pc.value];

  if (diverges && !region.site) {
    region.site = actor.site;
    for (Pc pc = event.target; pc <= actor.pc; ++pc.value)
      region.is_spin_wait |= program_->get_op_info(pc).is_polling_read;
    for (Pc pc = actor.pc; pc < reconvergence_pc; ++pc.value)
      region.is_spin_wait |= program_->get_op_info(pc).is_polling_read;
    if (Finding* finding = region.first_note.record_occurrence(machine, FindingKind::Divergence,
                                                               Severity::Note, actor.site)) {
      const LaneMask split_lanes = event.taken_lanes.contains(actor.lanes.get_first_lane())
                                       ? event.taken_lanes
                                       : actor.lanes - event.taken_lanes;
      finding->locations = {
          make_finding_location(*program_, actor,
                                fmt::format("in warp {}, {} {} from the other lanes",
                                            actor.warp.value, format_lanes(split_lanes),
                                            split_lanes.count() == 1 ? "diverges" : "diverge"))};
      log_.merge(region.first_note);
    }
  }
  add_branch(
      {actor.pc, actor.warp, actor.lanes, event.taken_lanes, warp.live_lanes, reconvergence_pc});
}

void DivergenceChecker::on_block_end(const Machine& machine, BlockId /*block*/) {
  total_instructions_ = machine.get_counters().warp_instructions;
}

// The first divergence of a region in user code creates a note, and a trace lacks the step number
// for it.
bool DivergenceChecker::can_accept_trace(const Machine& /*machine*/, const BlockTrace& trace) {
  const auto* parent = static_cast<const DivergenceChecker*>(parent_);
  return std::ranges::all_of(trace.branches, [&](const BranchRecord& branch) {
    return has_divergence_at(branch.reconvergence_pc) ||
           (parent != nullptr && parent->has_divergence_at(branch.reconvergence_pc)) ||
           !branch.is_divergent() ||
           (program_->get_op_info(branch.pc).function_index == 0 &&
            !program_->is_user_code(branch.pc));
  });
}

void DivergenceChecker::commit_trace(const Machine& machine, const BlockTrace& trace) {
  if (regions_.empty() && !trace.branches.empty()) initialize_tables();
  for (const BranchRecord& branch : trace.branches) {
    if (branch.is_divergent() && !has_divergence_at(branch.reconvergence_pc))
      regions_[branch.reconvergence_pc.value].site = branch.pc;
    add_branch(branch);
  }
  on_block_end(machine, trace.block);
}

void DivergenceChecker::join(Checker& fork, u64 start_step) {
  auto& fork_checker = static_cast<DivergenceChecker&>(fork);
  if (fork_checker.total_instructions_ != 0)
    total_instructions_ = start_step + std::exchange(fork_checker.total_instructions_, 0);
  if (regions_.size() < fork_checker.regions_.size()) initialize_tables();
  for (std::size_t pc = 0; pc < fork_checker.regions_.size(); ++pc) {
    DivergentRegion& fork_region = fork_checker.regions_[pc];
    if (fork_region.divergence_count == 0 && fork_region.instruction_count == 0) continue;
    DivergentRegion& region = regions_[pc];
    if (!region.site) {
      region.site = fork_region.site;
      region.is_spin_wait = fork_region.is_spin_wait;
      region.first_note.append(fork_region.first_note, start_step);
      log_.merge(region.first_note);
    }
    for (const auto counter :
         {&DivergentRegion::divergence_count, &DivergentRegion::instruction_count,
          &DivergentRegion::lane_instruction_count, &DivergentRegion::leader_instruction_count}) {
      region.*counter += fork_region.*counter;
    }
    fork_region = {};
  }
  fork_checker.log_ = {};
}

bool DivergenceChecker::finalize_finding(Finding& finding) const {
  const SourceLine line(*program_, finding.locations.front().pc);
  DivergentRegion sum;
  for (const DivergentRegion& region : regions_) {
    if (!region.site || region.is_spin_wait || SourceLine(*program_, *region.site) != line)
      continue;
    const u64 ignored_count =
        region.leader_instruction_count < kMinLeaderInstructions * region.divergence_count
            ? region.leader_instruction_count
            : 0;
    sum.divergence_count += region.divergence_count;
    sum.instruction_count += region.instruction_count - ignored_count;
    sum.lane_instruction_count += region.lane_instruction_count - ignored_count;
  }
  if (sum.instruction_count <
          std::max(kMinInstructions, total_instructions_ / kMinFractionDivisor) ||
      sum.lane_instruction_count > kMaxAverageLanes * sum.instruction_count) {
    return false;
  }
  finding.occurrence_count = sum.divergence_count;
  finding.message = fmt::format(
      "Warp divergence: after the branches on this line, about {} warp instructions run with "
      "{:.1f} of {} lanes active on average.",
      sum.instruction_count,
      static_cast<double>(sum.lane_instruction_count) / static_cast<double>(sum.instruction_count),
      kWarpSize);
  finding.reason =
      "A warp executes divergent paths one after another, with the lanes of the other paths "
      "inactive.";
  finding.fix =
      "Make the condition or the iteration count uniform across a warp, assign the work to "
      "consecutive threads, or distribute a long task across the lanes.";
  return true;
}

}  // namespace

PolymorphicChecker make_divergence_checker(const Launch& launch, const EnabledChecks& checks) {
  if (!checks.contains(FindingKind::Divergence)) return {};
  return DivergenceChecker(launch);
}

}  // namespace lanewise::sim
