#include "ui/visualization/model/run_summary.hpp"

#include <algorithm>

namespace lanewise::ui {

using namespace sim;

namespace {

RunSummary::Activity get_activity(OpKind kind) {
  switch (kind) {
    case OpKind::Barrier:
    case OpKind::ClusterBarrier:
    case OpKind::SyncWarp:
    case OpKind::Mbarrier: return RunSummary::Activity::Sync;
    case OpKind::Shuffle:
    case OpKind::Vote:
    case OpKind::Match:
    case OpKind::Redux: return RunSummary::Activity::Exchange;
    default: return RunSummary::Activity::Compute;
  }
}

}  // namespace

void RunSummary::TimelineCell::merge(const TimelineCell& other) {
  lanes |= other.lanes;
  activity = std::max(activity, other.activity);
}

void RunSummary::ProfileCounters::merge(const ProfileCounters& other) {
  instruction_count += other.instruction_count;
  active_lane_total += other.active_lane_total;
  wavefronts.actual += other.wavefronts.actual;
  wavefronts.ideal += other.wavefronts.ideal;
  sectors.actual += other.sectors.actual;
  sectors.ideal += other.sectors.ideal;
}

RunSummary::Builder::Builder(RunSummary& summary, const Program& program)
    : summary_(summary), program_(program), site_counters_(program.ops.size()) {}

Subscribers RunSummary::Builder::get_subscribers() {
  return {.instructions = {this},
          .shared_accesses = {this},
          .global_accesses = {this},
          .synchronization = {this}};
}

void RunSummary::Builder::update_line_counters() {
  summary_.line_counters.clear();
  for (Pc site; site.value < site_counters_.size(); ++site.value) {
    if (site_counters_[site.value].instruction_count == 0) continue;
    const ptx::Location location = find_source_line(program_, site);
    if (location.line != 0)
      summary_.line_counters[{location.file, location.line}].merge(site_counters_[site.value]);
  }
}

void RunSummary::Builder::on_instruction(const Machine& machine, const InstructionEvent& event) {
  RunSummary& summary = summary_;
  const u64 step = machine.get_counters().warp_instructions;
  if (step > column_last_step_) {
    while ((step - 1) / summary.steps_per_column_ >= kMaxColumns) summary.merge_column_pairs();
    current_column_ = (step - 1) / summary.steps_per_column_;
    column_last_step_ = (current_column_ + 1) * summary.steps_per_column_;
    summary.barrier_releases_.resize(current_column_ + 1);
    summary.cells_.resize(summary.get_column_count() * summary.warp_count_);
  }
  const Actor& actor = event.actor;
  summary.cells_[current_column_ * summary.warp_count_ + actor.warp.value].merge(
      {event.group_lanes, get_activity(program_.get_op(actor.pc).kind)});
  ProfileCounters& counters = site_counters_[actor.site.value];
  ++counters.instruction_count;
  // Lanes that do not take a branch still execute it.
  const LaneMask active_lanes =
      program_.get_op(actor.pc).kind == OpKind::Branch ? event.group_lanes : actor.lanes;
  counters.active_lane_total += active_lanes.is_full() ? kWarpSize : active_lanes.count();

  if (actor.block.value >= kMaxBlocks) return;
  if (actor.block.value >= summary.blocks.size()) summary.blocks.resize(actor.block.value + 1);
  BlockSummary& block = summary.blocks[actor.block.value];
  if (block.instruction_count++ == 0) block.first_step = step;
  block.last_step = step;
}

void RunSummary::Builder::on_access(const Machine& /*machine*/, const AccessEvent& access) {
  const bool is_read = access.kind == AccessKind::Read;
  summary_.cells_[current_column_ * summary_.warp_count_ + access.actor.warp.value].merge(
      {access.actor.lanes, is_read ? Activity::Read : Activity::Write});
  if (access.space == ptx::Space::Const) return;
  const bool is_shared = access.space == ptx::Space::Shared;
  if (!is_shared && !is_read) summary_.last_written_array = access.base;
  ProfileCounters& counters = site_counters_[access.actor.site.value];
  TransactionCounts& cost = is_shared ? counters.wavefronts : counters.sectors;
  cost.actual += access.cost;
  cost.ideal += access.ideal_cost;
}

void RunSummary::Builder::on_barrier_release(const Machine& /*machine*/,
                                             const BarrierReleaseEvent& /*event*/) {
  summary_.barrier_releases_[current_column_] = true;
}

RunSummary::TransactionCounts RunSummary::get_wavefront_cost(ptx::Location location) const {
  const auto found = line_counters.find({location.file, location.line});
  return found != line_counters.end() ? found->second.wavefronts : TransactionCounts{};
}

const Finding* RunSummary::find_finding_at_step(u64 step) const {
  const auto found = std::ranges::find(findings, step, &Finding::step);
  return found != findings.end() ? &*found : nullptr;
}

void RunSummary::merge_column_pairs() {
  std::vector<bool> merged_releases((get_column_count() + 1) / 2);
  std::vector<TimelineCell> merged_cells(merged_releases.size() * warp_count_);
  for (u64 column = 0; column < get_column_count(); ++column) {
    if (barrier_releases_[column]) merged_releases[column / 2] = true;
    for (u32 warp = 0; warp < warp_count_; ++warp) {
      merged_cells[column / 2 * warp_count_ + warp].merge(get_cell(column, warp));
    }
  }
  barrier_releases_ = std::move(merged_releases);
  cells_ = std::move(merged_cells);
  steps_per_column_ *= 2;
}

}  // namespace lanewise::ui
