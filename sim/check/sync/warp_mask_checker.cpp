#include <algorithm>

#include <fmt/format.h>

#include "sim/check/checker.hpp"
#include "sim/check/name_formatting.hpp"
#include "sim/machine/remaining_work.hpp"

namespace lanewise::sim {
namespace {

constexpr std::string_view kMaskFix =
    "Compute the mask with __ballot_sync of the condition before the branch, and again in each "
    "iteration of a loop that lanes exit; or let all lanes participate, the unused ones with an "
    "identity value.";

// Reports lanes of one warp collective that name each other but pass different member masks, and
// full masks in a branch that other lanes skip.
class WarpMaskChecker final : public Checker {
 public:
  void subscribe(Subscribers& subscribers) override {
    subscribers.synchronization.push_back(this);
    subscribers.lifecycle.push_back(this);
  }

  void on_collective(const Machine& machine, const CollectiveEvent& event) override;
  void on_fault(const Machine& machine, const Fault& fault) override;
  bool can_accept_trace(const Machine& /*machine*/, const BlockTrace& /*trace*/) override {
    return true;
  }

 private:
  void check_bypassing_lanes(const Machine& machine, const Warp& warp, const Actor& actor);
};

// The collective completed only because the absent lanes exited. A pending reconvergence point with
// work after it shows that they skipped the collective rather than returned early.
void WarpMaskChecker::check_bypassing_lanes(const Machine& machine, const Warp& warp,
                                            const Actor& actor) {
  const auto thread_count = static_cast<u32>(machine.get_launch().block.count());
  const LaneMask absent_lanes =
      LaneMask::from_lane_count(thread_count - actor.warp.value * kWarpSize) - actor.lanes;
  if (absent_lanes.none() || !machine.get_program().is_user_code(actor.site)) return;
  if (!warp.get_lane_group(actor.lanes.get_first_lane()).lanes.contains_all(actor.lanes) ||
      std::ranges::none_of(warp.reconvergence_points, [&](const ReconvergencePoint& join) {
        return join.lanes.contains_all(actor.lanes) &&
               has_remaining_work(machine.get_program(), join.pc);
      })) {
    return;
  }
  Finding* finding =
      log_.record_occurrence(machine, FindingKind::WarpMask, Severity::Warning, actor.site);
  if (finding == nullptr) return;

  finding->message = fmt::format(
      "Invalid warp mask: the mask of this warp collective includes all lanes, but {} {} it.",
      format_lane_group(machine.get_launch(), actor.block, actor.warp, absent_lanes),
      absent_lanes.count() == 1 ? "skips" : "skip");
  finding->locations = {make_finding_location(machine.get_program(), actor,
                                              "only " + format_lanes(actor.lanes) + " here")};
  finding->reason =
      "Every lane in a mask must execute the collective, unless it has exited. These lanes have "
      "more work after the branch or loop, so the warp hangs if they wait there to reconverge.";
  finding->fix = kMaskFix;
}

// Reports the cause of a deadlock in which lanes named in a member mask skipped the collective and
// wait at a later collective or barrier.
void WarpMaskChecker::on_fault(const Machine& machine, const Fault& fault) {
  if (fault.kind != Fault::Kind::Deadlock) return;
  const Block& block = *machine.find_block(fault.actor.block);
  for (const Actor& waiter : fault.other_actors) {
    const Warp& warp = block.warps[waiter.warp.value];
    const LaneGroup& group = warp.get_lane_group(waiter.lanes.get_first_lane());
    if (group.wait_reason != WaitReason::Collective) continue;
    for (const LaneGroup& other : warp.groups) {
      const LaneMask skipping_lanes = other.lanes & group.member_mask;
      // Lanes that wait at an earlier pc have not skipped this collective.
      if (other.pc <= group.pc || skipping_lanes.none() ||
          (other.wait_reason != WaitReason::Barrier && other.wait_reason != WaitReason::Collective))
        continue;
      const Actor skipping_actor = machine.make_actor(block, waiter.warp, other);
      Finding* finding = log_.record_occurrence(machine, FindingKind::WarpMask, Severity::Error,
                                                waiter.site, skipping_actor.site);
      if (finding == nullptr) return;
      finding->message = fmt::format(
          "Invalid warp mask: the mask of this warp collective includes {}, which never {} it.",
          format_lane_group(machine.get_launch(), block.id, waiter.warp, skipping_lanes),
          skipping_lanes.count() == 1 ? "executes" : "execute");
      finding->locations = {make_finding_location(machine.get_program(), skipping_actor,
                                                  format_lanes(skipping_lanes) + " here instead"),
                            make_finding_location(machine.get_program(), waiter,
                                                  fmt::format("the mask is {:#010x} in {}",
                                                              group.member_mask.get_bits(),
                                                              format_lanes(waiter.lanes)))};
      finding->reason = "Every lane in a mask must execute the collective, unless it has exited.";
      finding->fix = kMaskFix;
      return;
    }
  }
}

void WarpMaskChecker::on_collective(const Machine& machine, const CollectiveEvent& event) {
  const Actor& actor = event.actor;
  if (actor.lanes.contains_all(event.member_mask)) return;
  // The machine waits for every live member, unless that lane is at this instruction with a
  // different mask.
  const Warp& warp = machine.find_block(actor.block)->warps[actor.warp.value];
  const LaneMask mismatched_lanes = (event.member_mask & warp.live_lanes) - actor.lanes;
  if (mismatched_lanes.none() && event.member_mask.is_full())
    check_bypassing_lanes(machine, warp, actor);
  if (mismatched_lanes.none()) return;
  Finding* finding =
      log_.record_occurrence(machine, FindingKind::WarpMask, Severity::Error, actor.site);
  if (finding == nullptr) return;

  finding->message =
      fmt::format("Invalid warp mask: the mask of {} includes {}, whose own mask differs.",
                  format_lane_group(machine.get_launch(), actor.block, actor.warp, actor.lanes),
                  format_lanes(mismatched_lanes));
  finding->locations = {
      make_finding_location(machine.get_program(), actor,
                            fmt::format("the mask is {:#010x} in {}", event.member_mask.get_bits(),
                                        format_lanes(actor.lanes)))};
  finding->reason =
      "Every lane in a mask must execute the collective with the same mask. Otherwise the result "
      "is undefined, and the warp may hang.";
  finding->fix =
      "Compute one mask for all participating lanes, with __ballot_sync before they diverge, or "
      "use disjoint masks for separate groups.";
}

}  // namespace

PolymorphicChecker make_warp_mask_checker(const Launch& /*launch*/, const EnabledChecks& checks) {
  if (!checks.contains(FindingKind::WarpMask)) return {};
  return WarpMaskChecker();
}

}  // namespace lanewise::sim
