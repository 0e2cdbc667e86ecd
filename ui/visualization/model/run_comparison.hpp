#pragma once

#include "ui/visualization/model/session.hpp"

namespace lanewise::ui {

/// Plays a second run in sync with the session's run, event by event.
class RunComparison {
 public:
  /// The run to compare with: another variant, or the same variant under another policy.
  struct Target {
    std::size_t variant_index = 0;
    std::optional<sim::Policy> policy;
  };
  /// The correspondence between the events of the two runs.
  struct Alignment {
    /// The step of each event from launch to end: [0] for the session's run, [1] for the target's.
    std::array<std::vector<u64>, 2> event_steps;
    /// Index into both lists of the first event that differs in its lanes, addresses or values.
    std::optional<std::size_t> first_difference_index;
    /// The runs have more events than `event_steps` holds.
    bool is_truncated = false;
    /// Describes how the final results differ; empty if they are equal.
    std::string outcome_difference;
  };

  explicit RunComparison(Session& session)
      : session_(session), player_(session.get_settings().request_redraw) {}

  void start(Target target);
  void stop();
  /// Recomputes the alignment. Call after the session's run has changed.
  void restart();
  const std::optional<Target>& get_target() const { return target_; }
  /// The name of the target's policy ("serial") or, without one, of its variant ("fixed").
  std::string get_name() const;

  /// Null until both runs have finished.
  const Alignment* get_alignment() const { return alignment_ ? &*alignment_ : nullptr; }
  /// The step of the session's run at which the two runs first differ.
  std::optional<u64> get_first_difference_step() const;
  const Player::Output& get_output() const { return output_; }

  void tick();
  void wait_until_idle();

 private:
  Session& session_;
  std::optional<Target> target_;
  TaskSlot alignment_task_;
  std::optional<Alignment> alignment_;
  Player player_;
  Player::Output output_;
  std::optional<u64> last_seek_step_;
};

}  // namespace lanewise::ui
