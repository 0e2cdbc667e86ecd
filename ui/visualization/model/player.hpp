#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "ui/visualization/model/playback_job.hpp"
#include "ui/visualization/model/run_navigator.hpp"

namespace lanewise::ui {

/// Simulates and seeks on a dedicated thread, so that drawing never blocks.
class Player {
 public:
  /// The state to draw. It is immutable once published.
  struct Output {
    /// Both are null initially and after an error.
    std::shared_ptr<const StepSnapshot> snapshot;
    std::shared_ptr<const RunSummary> summary;
    std::string error;
    /// A seek or step request is still pending.
    bool is_seeking = false;
    bool is_paused = false;
  };
  static constexpr u64 kEndOfRun = ~u64{0};

  /// `on_change` is called on the player's thread whenever the output has changed.
  explicit Player(std::function<void()> on_change);
  ~Player();
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;

  /// Replaces the current run with `job`, and seeks to `step`.
  void open_run(PlaybackJob job, u64 step = 0);
  void close_run();
  /// Replaces any pending requests.
  void seek(u64 step);
  void request_step(Direction direction, StepGranularity granularity);
  /// While paused, the run is scanned only as far as requests require.
  void set_scan_paused(bool is_paused);

  Output get_output() const;
  /// Blocks until every request is served and, if `wait_for_scan`, the scan has finished.
  void wait_until_idle(bool wait_for_scan) const;

 private:
  struct StepRequest {
    Direction direction;
    StepGranularity granularity;
  };
  /// An absolute step to seek to, or a relative step command.
  using Request = std::variant<u64, StepRequest>;

  /// State that only the player's thread accesses.
  struct ActiveRun;

  void run_worker_loop();
  bool has_work() const {
    return pending_job_ || !requests_.empty() || (is_scanning_ && !is_paused_);
  }

  std::function<void()> on_change_;
  mutable std::mutex mutex_;
  mutable std::condition_variable state_changed_;
  /// The job to start next; one without `create_simulation` only closes the current run.
  std::optional<PlaybackJob> pending_job_;
  std::vector<Request> requests_;
  /// Incremented when the requests are replaced, which invalidates the one being served.
  u64 generation_ = 0;
  bool is_scanning_ = false;
  bool is_paused_ = false;
  bool is_stopping_ = false;
  Output output_;
  std::thread thread_;
};

}  // namespace lanewise::ui
