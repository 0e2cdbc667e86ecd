#include "ui/visualization/model/run_comparison.hpp"

#include <algorithm>

#include "ui/visualization/model/display_values.hpp"
#include "ui/visualization/model/playback_job.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

constexpr std::size_t kMaxAlignedEvents = 500'000;

/// Encodes an event's category, lanes, addresses and values for comparison. It omits the step and
/// the source line, which differ between variants anyway.
std::vector<u64> compute_event_signature(const Machine& machine, std::span<const Event> events) {
  std::vector<u64> signature = {static_cast<u64>(classify_events(machine.get_program(), events))};
  if (const auto* instruction = find_event<InstructionEvent>(events)) {
    const Actor& actor = instruction->actor;
    signature.insert(signature.end(),
                     {actor.block.value, actor.warp.value, actor.lanes.get_bits()});
  }
  if (const auto* access = find_event<AccessEvent>(events)) {
    signature.push_back(static_cast<u64>(access->kind));
    const ptx::Type type = access->size_bytes >= 4 ? ptx::Type::B32 : ptx::Type::B8;
    for (const u32 lane : access->actor.lanes) {
      const auto value = read_value(machine, access->owner_block, access->space,
                                    get_lane_address(*access, lane), type);
      signature.insert(signature.end(),
                       {access->offsets[lane], value.value_or(DisplayValue{}).bits});
    }
  }
  if (const auto* collective = find_event<CollectiveEvent>(events)) {
    for (const u32 lane : collective->actor.lanes) signature.push_back(collective->results[lane]);
  }
  return signature;
}

/// Appends the next event's step to `event_steps` and returns its signature, which is empty once
/// the run has ended.
std::vector<u64> run_to_next_event(ReplayState& replay, std::vector<u64>& event_steps,
                                   const ProgressToken& token) {
  while (replay.is_running() && !token.is_canceled) {
    const std::vector<Event> events = replay.step();
    if (replay.is_running() &&
        classify_events(replay.get_machine().get_program(), events) == EventCategory::Compute)
      continue;
    event_steps.push_back(replay.get_step_count());
    return compute_event_signature(replay.get_machine(), events);
  }
  return {};
}

std::string describe_outcome_difference(const LaunchOutcome& left, const LaunchOutcome& right) {
  if (left.cuda_error != right.cuda_error)
    return "One ends with " + left.cuda_error + ", the other with " + right.cuda_error;
  for (const auto& [name, right_values] : right.buffers) {
    const auto left_entry = left.buffers.find(name);
    if (left_entry == left.buffers.end() || left_entry->second == right_values) continue;
    if (left_entry->second.type != right_values.type ||
        left_entry->second.get_element_count() != right_values.get_element_count()) {
      return name + " differs in size or type";
    }
    u64 index = 0;
    while (right_values.get_bits(index) == left_entry->second.get_bits(index)) ++index;
    return name + "[" + std::to_string(index) + "] ends as " +
           left_entry->second.format_element(index) + " on the left and " +
           right_values.format_element(index) + " on the right";
  }
  return {};
}

RunComparison::Alignment align_runs(const std::array<const PreparedLaunch*, 2>& launches,
                                    const std::array<Schedule, 2>& schedules,
                                    const ProgressToken& token) {
  RunComparison::Alignment alignment{.event_steps = {{{0}, {0}}}};
  std::array replays = {ReplayState(Simulation(launches[0]->launch, schedules[0], {})),
                        ReplayState(Simulation(launches[1]->launch, schedules[1], {}))};
  for (std::size_t index = 1;
       (replays[0].is_running() || replays[1].is_running()) && !token.is_canceled; ++index) {
    alignment.is_truncated = index > kMaxAlignedEvents;
    if (alignment.is_truncated) break;
    const bool differs = run_to_next_event(replays[0], alignment.event_steps[0], token) !=
                         run_to_next_event(replays[1], alignment.event_steps[1], token);
    if (differs && !alignment.first_difference_index) alignment.first_difference_index = index;
  }
  for (ReplayState& replay : replays) run_until_done(replay, token);
  if (token.is_canceled) return alignment;
  alignment.outcome_difference = describe_outcome_difference(
      get_launch_outcome(replays[0].get_machine(), launches[0]->buffers),
      get_launch_outcome(replays[1].get_machine(), launches[1]->buffers));
  return alignment;
}

}  // namespace

void RunComparison::start(Target target) {
  target_ = target;
  restart();
}

void RunComparison::stop() {
  target_.reset();
  restart();
}

void RunComparison::restart() {
  alignment_task_.cancel();
  alignment_.reset();
  player_.close_run();
  output_ = {};
  last_seek_step_.reset();
  if (target_ && target_->variant_index >= session_.get_scenario()->variants.size())
    target_.reset();
  if (!target_ || !session_.get_prepared_launch()) return;
  Variant variant = session_.get_effective_variant(target_->variant_index);
  if (target_->policy) variant.setup.schedule = {.policy = *target_->policy};
  alignment_task_.start(
      session_.get_task_runner(), "Comparing",
      [this, variant, scenario = *session_.get_scenario(),
       session_launch = session_.get_prepared_launch(), schedule = session_.get_schedule(),
       checks = session_.get_settings().checks,
       is_same_variant = target_->variant_index ==
                         session_.get_variant_index()](ProgressToken& token) -> Continuation {
        const auto target_launch =
            is_same_variant ? session_launch : prepare_for_viewing(variant.setup);
        const PlaybackJob job = make_playback_job(scenario, variant, target_launch, checks);
        Alignment alignment = align_runs({session_launch.get(), target_launch.get()},
                                         {schedule, variant.setup.schedule}, token);
        return [this, job, alignment = std::move(alignment)]() mutable {
          player_.open_run(job);
          alignment_ = std::move(alignment);
        };
      });
}

std::string RunComparison::get_name() const {
  if (target_->policy) return std::string(sim::get_name(*target_->policy));
  return session_.get_scenario()->variants[target_->variant_index].name;
}

std::optional<u64> RunComparison::get_first_difference_step() const {
  if (!alignment_ || !alignment_->first_difference_index) return {};
  const std::vector<u64>& session_steps = alignment_->event_steps[0];
  return session_steps[std::min(*alignment_->first_difference_index, session_steps.size() - 1)];
}

void RunComparison::tick() {
  session_.poll_task(alignment_task_);
  if (target_ && !alignment_ && !alignment_task_.is_pending() && session_.get_prepared_launch())
    stop();
  const std::shared_ptr<const StepSnapshot>& snapshot = session_.get_output().snapshot;
  if (!alignment_ || !snapshot) return;

  const auto& [session_steps, target_steps] = alignment_->event_steps;
  const auto index = static_cast<std::size_t>(
      std::ranges::upper_bound(session_steps, snapshot->step) - session_steps.begin() - 1);
  const u64 step = snapshot->after.get_status() != LaunchStatus::Running
                       ? Player::kEndOfRun
                       : target_steps[std::min(index, target_steps.size() - 1)];
  if (std::exchange(last_seek_step_, step) != step) player_.seek(step);
  output_ = player_.get_output();
}

void RunComparison::wait_until_idle() {
  player_.wait_until_idle(true);
  tick();
}

}  // namespace lanewise::ui
