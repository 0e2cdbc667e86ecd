#include "sim/machine/block_state.hpp"

#include <algorithm>
#include <ranges>

#include "sim/machine/memory/address_windows.hpp"

namespace lanewise::sim {

void Warp::reserve_frames(FrameSize end) {
  const auto grow_storage = []<class T>(std::vector<T>& storage, std::size_t size_bytes) {
    if (size_bytes > storage.size() * sizeof(T)) storage.resize(size_bytes / sizeof(T));
  };
  grow_storage(narrow_registers, end.narrow);
  grow_storage(wide_registers, end.wide);
  grow_storage(predicates, end.predicate);
  grow_storage(local_memory, round_up(end.local, kLocalInterleaveBytes) * kWarpSize);
}

void Warp::reset_frames(FrameSize size) {
  const auto reset_storage = []<class T>(std::vector<T>& storage, std::size_t size_bytes) {
    storage.resize(size_bytes / sizeof(T));
    std::ranges::fill(std::as_writable_bytes(std::span(storage)), std::byte{0});
  };
  reset_storage(narrow_registers, size.narrow);
  reset_storage(wide_registers, size.wide);
  reset_storage(predicates, size.predicate);
  reset_storage(local_memory, round_up(size.local, kLocalInterleaveBytes) * kWarpSize);
}

// Skips groups that wait for other lanes of the warp. Groups at a reconvergence point have the
// lowest priority.
const LaneGroup* Warp::find_top_group() const {
  const LaneGroup* reconverging_group = nullptr;
  for (const LaneGroup& group : groups | std::views::reverse) {
    if (group.wait_reason == WaitReason::None || group.wait_reason == WaitReason::Memory)
      return &group;
    if (group.wait_reason == WaitReason::Reconvergence && reconverging_group == nullptr)
      reconverging_group = &group;
  }
  return reconverging_group;
}

const LaneGroup& Warp::get_lane_group(u32 lane) const {
  return *std::ranges::find_if(groups,
                               [&](const auto& group) { return group.lanes.contains(lane); });
}

}  // namespace lanewise::sim
