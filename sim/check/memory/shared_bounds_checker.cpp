#include <algorithm>
#include <vector>

#include "sim/check/checker.hpp"
#include "sim/check/memory/out_of_bounds_report.hpp"
#include "sim/check/name_formatting.hpp"

namespace lanewise::sim {
namespace {

// Reports accesses that overrun their shared array but stay inside the block's shared memory. The
// machine checks only the bounds of shared memory as a whole.
class SharedBoundsChecker final : public Checker {
 public:
  explicit SharedBoundsChecker(const Launch& launch);
  void subscribe(Subscribers& subscribers) override;

  void on_access(const Machine& machine, const AccessEvent& event) override;
  bool can_accept_trace(const Machine& machine, const BlockTrace& trace) override;

 private:
  struct Bounds {
    u32 start = 0;
    u32 end = ~0U;
  };

  // The address range of the shared array that each instruction accesses.
  std::vector<Bounds> bounds_by_pc_;
};

SharedBoundsChecker::SharedBoundsChecker(const Launch& launch) {
  for (const OpInfo& info : launch.program->op_infos) {
    Bounds& bounds = bounds_by_pc_.emplace_back();
    if (!info.shared_variable_index) continue;
    const NamedArray array = get_shared_array(launch, *info.shared_variable_index);
    bounds = {static_cast<u32>(array.start_address),
              static_cast<u32>(array.start_address + array.size_bytes)};
  }
}

void SharedBoundsChecker::subscribe(Subscribers& subscribers) {
  subscribers.shared_accesses.push_back(this);
}

void SharedBoundsChecker::on_access(const Machine& machine, const AccessEvent& event) {
  const Bounds bounds = bounds_by_pc_[event.actor.pc.value];
  const auto is_in_bounds = [&](u32 offset) {
    return offset >= bounds.start && offset + event.size_bytes <= bounds.end;
  };
  if ((is_in_bounds(event.min_offset) && is_in_bounds(event.max_offset)) ||
      !is_data_access(machine.get_program(), event))
    return;
  Finding* finding =
      log_.record_occurrence(machine, FindingKind::OutOfBounds, Severity::Error, event.actor.site);
  if (finding == nullptr) return;

  Fault fault{.actor = event.actor,
              .space = event.space,
              .access_kind = event.kind,
              .size_bytes = event.size_bytes};
  for (const u32 lane : event.actor.lanes) {
    if (is_in_bounds(event.offsets[lane])) fault.actor.lanes -= LaneMask::from_lane(lane);
  }
  fault.address = event.offsets[fault.actor.lanes.get_first_lane()];
  describe_out_of_bounds(machine.get_launch(), fault, *finding);
}

bool SharedBoundsChecker::can_accept_trace(const Machine& /*machine*/, const BlockTrace& trace) {
  return trace.private_traces_match_previous ||
         std::ranges::all_of(trace.shared_totals, [&](const SiteTotal& total) {
           const Bounds bounds = bounds_by_pc_[total.first_entry.pc.value];
           return total.begin_offset >= bounds.start && total.end_offset <= bounds.end;
         });
}

}  // namespace

PolymorphicChecker make_shared_bounds_checker(const Launch& launch, const EnabledChecks& checks) {
  if (!checks.contains(FindingKind::OutOfBounds)) return {};
  return SharedBoundsChecker(launch);
}

}  // namespace lanewise::sim
