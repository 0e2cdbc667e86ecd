#include <array>
#include <optional>

#include <fmt/format.h>

#include "sim/check/block_state_pool.hpp"
#include "sim/check/checker.hpp"
#include "sim/check/name_formatting.hpp"

namespace lanewise::sim {
namespace {

/// The compiler may duplicate one source barrier into several paths, so compare source locations.
bool is_same_source_barrier(const Program& program, Pc a, Pc b) {
  if (a == b) return true;
  const ptx::Instruction& first = *program.get_op_info(a).instruction;
  const ptx::Instruction& second = *program.get_op_info(b).instruction;
  return first.location == second.location && first.outermost_location == second.outermost_location;
}

// Reports warps that arrive at different `__syncthreads()` calls, or that pass different thread
// counts to one barrier.
class BarrierChecker final : public Checker {
 public:
  void subscribe(Subscribers& subscribers) override {
    subscribers.synchronization.push_back(this);
    subscribers.lifecycle.push_back(this);
  }

  void on_block_start(const Machine& /*machine*/, BlockId block) override {
    first_arrivals_.add_block(block, [] { return FirstArrivals(); }) = {};
  }
  void on_block_end(const Machine& /*machine*/, BlockId block) override {
    first_arrivals_.remove_block(block);
  }
  void on_barrier_arrival(const Machine& machine, const BarrierArrivalEvent& event) override;
  void on_barrier_release(const Machine& machine, const BarrierReleaseEvent& event) override;
  bool can_accept_trace(const Machine& /*machine*/, const BlockTrace& /*trace*/) override {
    return true;
  }

 private:
  void report_count_mismatch(const Machine& machine, const BarrierArrivalEvent& first_arrival,
                             const BarrierArrivalEvent& event);

  // The first arrival at each barrier, indexed by barrier number. Cleared when the barrier
  // releases.
  using FirstArrivals = std::array<std::optional<BarrierArrivalEvent>, kBarriersPerBlock>;
  BlockStatePool<FirstArrivals> first_arrivals_;
};

void BarrierChecker::report_count_mismatch(const Machine& machine,
                                           const BarrierArrivalEvent& first_arrival,
                                           const BarrierArrivalEvent& event) {
  Finding* finding =
      log_.record_occurrence(machine, FindingKind::BarrierDivergence, Severity::Error,
                             first_arrival.actor.site, event.actor.site);
  if (finding == nullptr) return;
  finding->message = fmt::format(
      "Invalid barrier: warps of {} specify different thread counts for barrier {}, {} and {}.",
      format_block(machine.get_launch(), event.actor.block), event.barrier_id,
      first_arrival.expected_warp_count * kWarpSize, event.expected_warp_count * kWarpSize);
  for (const BarrierArrivalEvent* arrival : {&first_arrival, &event}) {
    finding->locations.push_back(
        make_finding_location(machine.get_program(), arrival->actor,
                              fmt::format("warp {} expects {} threads", arrival->actor.warp.value,
                                          arrival->expected_warp_count * kWarpSize)));
  }
  finding->reason = "If the thread counts differ, the barrier may release early or never.";
  finding->fix =
      "In every warp, specify the total number of threads that arrive or wait. Use different "
      "barrier IDs for separate groups.";
}

void BarrierChecker::on_barrier_arrival(const Machine& machine, const BarrierArrivalEvent& event) {
  const Actor& actor = event.actor;
  std::optional<BarrierArrivalEvent>& stored_arrival =
      first_arrivals_[actor.block][event.barrier_id];
  if (!stored_arrival) stored_arrival = event;
  const BarrierArrivalEvent& first_arrival = *stored_arrival;
  if (!event.is_block_wide && !first_arrival.is_block_wide &&
      event.expected_warp_count != first_arrival.expected_warp_count) {
    report_count_mismatch(machine, first_arrival, event);
  }
  if (!event.is_block_wide || !event.is_aligned || !first_arrival.is_block_wide ||
      !first_arrival.is_aligned)
    return;
  const Actor& first_actor = first_arrival.actor;
  const Program& program = machine.get_program();
  if (is_same_source_barrier(program, first_actor.site, actor.site)) return;
  Finding* finding = log_.record_occurrence(machine, FindingKind::BarrierDivergence,
                                            Severity::Warning, first_actor.site, actor.site);
  if (finding == nullptr) return;

  finding->message = fmt::format(
      "Barrier divergence: warps {} and {} of {} wait at different __syncthreads() calls.",
      first_actor.warp.value, actor.warp.value, format_block(machine.get_launch(), actor.block));
  for (const Actor* waiter : {&first_actor, &actor}) {
    finding->locations.push_back(make_finding_location(
        program, *waiter, fmt::format("warp {} waits here", waiter->warp.value)));
  }
  finding->reason =
      "The GPU only counts arrivals, so the two calls release each other and the warps continue "
      "from different locations. CUDA allows __syncthreads() in a branch only if the condition is "
      "uniform across the block.";
  finding->fix =
      "Move the barrier out of the branch. If only some warps should synchronize, use a named "
      "barrier with a thread count.";
}

void BarrierChecker::on_barrier_release(const Machine& /*machine*/,
                                        const BarrierReleaseEvent& event) {
  first_arrivals_[event.block][event.barrier_id].reset();
}

}  // namespace

PolymorphicChecker make_barrier_checker(const Launch& /*launch*/, const EnabledChecks& checks) {
  if (!checks.contains(FindingKind::BarrierDivergence)) return {};
  return BarrierChecker();
}

}  // namespace lanewise::sim
