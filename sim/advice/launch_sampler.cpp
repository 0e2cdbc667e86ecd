#include "sim/advice/launch_sampler.hpp"

#include <utility>

namespace lanewise::sim {

void LaunchSampler::on_launch_start(const Launch& launch) {
  constexpr std::size_t kMaxVisitedLaunches = 64;
  constexpr std::size_t kMaxRecordedLaunches = 8;
  initial_launch_.reset();
  if (mode_ == AdviceMode::Auto && (visited_launches_.size() == kMaxVisitedLaunches ||
                                    recorded_launches_.size() == kMaxRecordedLaunches))
    return;
  if (!may_need_advice(launch, mode_) ||
      !visited_launches_.emplace(launch.program.get(), launch.grid.count(), launch.block.count())
           .second) {
    return;
  }
  initial_launch_ = launch;
  initial_launch_->memory.detach_from_host();
}

AdviceRequest LaunchSampler::on_launch_end(const Simulation& finished_run,
                                           const LoadedModule& loaded, const Schedule& schedule) {
  const std::optional<Launch> initial_launch = std::exchange(initial_launch_, std::nullopt);
  if (!initial_launch) return {};
  const AdviceRequest request = make_advice_request(finished_run, mode_);
  if (!request.any() ||
      !recorded_launches_.emplace(initial_launch->program.get(), request.fix, request.reverse_order)
           .second)
    return {};
  if (!recorder_) recorder_.emplace(recording_path_);
  recorder_->record_launch(*initial_launch, loaded, schedule);
  return request;
}

}  // namespace lanewise::sim
