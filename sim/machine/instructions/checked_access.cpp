#include "sim/machine/instructions/checked_access.hpp"

#include <cstdlib>

#include <fmt/format.h>

namespace lanewise::sim {
namespace {

/// How far out of bounds an access may be without ending the launch. A GPU maps memory in large
/// pages, so it does not detect such a near miss.
constexpr i64 kGlobalSlackBytes = i64{64} * 1024;
constexpr i64 kFrameSlackBytes = 1024;

bool is_near_miss(const ResolvedAddress& resolved) {
  if (resolved.space == ptx::Space::Shared)
    return resolved.offset < round_up(resolved.valid_end, kDeviceSpec.shared_allocation_unit_bytes);
  if (get_window_base(resolved.space) != 0)
    return resolved.offset < resolved.valid_end + kFrameSlackBytes;
  return resolved.allocation != nullptr && resolved.offset >= -kGlobalSlackBytes &&
         resolved.offset < resolved.valid_end + kGlobalSlackBytes;
}

std::optional<Fault> check_lane_access(Execution& execution, const Op& op, u32 lane, u32 size) {
  const u64 address = get_lane_address(execution, op, lane);
  const ResolvedAddress resolved = resolve_address(execution, op.space, address);
  const bool is_aligned = address % size == 0;
  if (is_aligned && resolved.is_in_bounds(0, size)) {
    if (resolved.offset % size == 0) return std::nullopt;
    // Pages and the checkers' shadow lines are relative to an allocation's start, and no access may
    // span two.
    return Fault{.kind = Fault::Kind::Unsupported,
                 .detail = fmt::format("an access of {0} bytes to registered host memory whose "
                                       "start, {1:#x}, is not a multiple of {0}",
                                       size, address - resolved.offset)};
  }
  return Fault{
      .kind = is_aligned ? Fault::Kind::OutOfBounds : Fault::Kind::Misaligned,
      .is_fatal = !is_aligned || !is_near_miss(resolved),
      .space = resolved.space,
      .access_kind = to_access_kind(op.kind),
      .address = get_window_base(resolved.space) != 0 ? static_cast<u64>(resolved.offset) : address,
      .size_bytes = size};
}

}  // namespace

LaneMask find_lanes_grouped_with_first(Execution& execution, const Op& op, LaneMask lanes,
                                       u32 size) {
  const u64 first_address = get_lane_address(execution, op, lanes.get_first_lane());
  const ResolvedAddress first_resolved = resolve_address(execution, op.space, first_address);
  LaneMask grouped_lanes;
  for (const u32 lane : lanes) {
    const u64 address = get_lane_address(execution, op, lane);
    const auto delta = static_cast<i64>(address - first_address);
    if ((address | (first_resolved.offset + delta)) % size == 0 &&
        delta == static_cast<i32>(delta) && first_resolved.is_in_bounds(delta, delta + size)) {
      grouped_lanes |= LaneMask::from_lane(lane);
    }
  }
  return grouped_lanes.contains(lanes.get_first_lane()) ? grouped_lanes : LaneMask{};
}

LaneMask report_invalid_access(Execution& execution, const Op& op, LaneMask lanes, u32 size) {
  Fault fault = *check_lane_access(execution, op, lanes.get_first_lane(), size);
  LaneMask faulting_lanes;
  for (const u32 lane : lanes) {
    const std::optional<Fault> lane_fault = check_lane_access(execution, op, lane, size);
    if (!lane_fault || lane_fault->kind != fault.kind || lane_fault->space != fault.space) continue;
    faulting_lanes |= LaneMask::from_lane(lane);
    fault.is_fatal |= lane_fault->is_fatal;
  }
  execution.raise_fault(faulting_lanes, std::move(fault));
  return faulting_lanes;
}

void emit_local_access(Execution& execution, const Op& op, const ResolvedAddress& resolved,
                       const AccessPattern& pattern) {
  AccessEvent event{.actor = execution.make_actor(pattern.lanes),
                    .kind = to_access_kind(op.kind),
                    .space = resolved.space};
  event.set_offsets(resolved.get_lane_offsets(pattern));
  for (Observer* observer : execution.subscribers.local_accesses)
    observer->on_access(execution.get_machine(), event);
}

}  // namespace lanewise::sim
