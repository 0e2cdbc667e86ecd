#include "sim/timeline/array_access_profile.hpp"

#include <algorithm>

namespace lanewise::sim {
namespace {

constexpr u64 kStepsPerProgressUpdate = 1U << 16U;

class ArrayAccessObserver final : public Observer {
 public:
  explicit ArrayAccessObserver(ArrayAccessProfile& profile) : profile_(profile) {}

  void on_access(const Machine& /*machine*/, const AccessEvent& access) override {
    const ArrayAccessProfile::ElementRange& range = profile_.range;
    if (access.copy_stage == CopyStage::Issued) return;
    if (range.space == ptx::Space::Shared && access.owner_block != range.block) return;
    const u64 end_address = range.start_address + range.element_count * range.stride_bytes;
    for (const u32 lane : access.actor.lanes) {
      const u64 address = get_lane_address(access, lane);
      const bool is_write = access.kind == AccessKind::Write || access.stored_lanes.contains(lane);
      for (u64 position = std::max(address, range.start_address);
           position < std::min(address + access.size_bytes, end_address);
           position += range.stride_bytes) {
        ArrayAccessProfile::ElementCounts& counts =
            profile_.elements[(position - range.start_address) / range.stride_bytes];
        ++(is_write ? counts.write_count : counts.read_count);
        if (is_write) counts.last_writer = access.actor.get_thread_id(lane);
      }
    }
  }

 private:
  ArrayAccessProfile& profile_;
};

}  // namespace

void ArrayAccessProfile::advance_to(const CheckpointList& checkpoints, u64 target_step,
                                    ProgressToken& token) {
  const bool is_shared = range.space == ptx::Space::Shared;
  // Skip the steps before the block started, when its shared memory did not exist.
  for (std::size_t i = checkpoints.find_index(target_step); is_shared && i > 0; --i) {
    if (checkpoints.states[i]->get_machine().find_block(range.block) != nullptr) continue;
    step = std::max(step, checkpoints.states[i]->get_step_count());
    break;
  }
  ArrayAccessObserver observer(*this);
  Subscribers subscribers;
  (is_shared ? subscribers.shared_accesses : subscribers.global_accesses).push_back(&observer);
  const u64 first_step = step;
  for (ReplayState replay = checkpoints.replay_to(step);
       step < target_step && replay.is_running() && !token.is_canceled;) {
    replay.run(std::min(kStepsPerProgressUpdate, target_step - step), subscribers);
    step = replay.get_step_count();
    token.progress =
        static_cast<float>(step - first_step) / static_cast<float>(target_step - first_step);
  }
}

}  // namespace lanewise::sim
