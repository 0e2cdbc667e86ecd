#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "support/progress_token.hpp"

namespace lanewise::ui {

/// The part of a task that runs on the UI thread, and applies the result of its background work.
using Continuation = std::function<void()>;
/// The part of a task that runs on its own thread. It must not access the UI thread's state.
using BackgroundWork = std::function<Continuation(ProgressToken&)>;

/// The shared state of one cancelable task.
struct BackgroundTask {
  /// For example "Searching"; empty for a task that is not shown to the user.
  std::string label;
  std::chrono::steady_clock::time_point start_time = std::chrono::steady_clock::now();
  ProgressToken token;
  std::atomic<bool> is_done = false;
  /// Once `is_done` is set: what the work returned, or the message of the exception that it threw.
  Continuation continuation;
  std::optional<std::string> error;
};

/// Owns the task threads, so that abandoning a task that cannot stop immediately never blocks a
/// frame.
class TaskRunner {
 public:
  /// `on_finished` is called on a task's thread when it finishes.
  explicit TaskRunner(std::function<void()> on_finished);
  ~TaskRunner();
  TaskRunner(const TaskRunner&) = delete;
  TaskRunner& operator=(const TaskRunner&) = delete;

  std::shared_ptr<BackgroundTask> start_task(std::string label, BackgroundWork work);
  /// Returns the newest labeled task that is neither done nor canceled, or null.
  BackgroundTask* find_active_task() const;
  /// Joins the labeled tasks, or all tasks if `include_unlabeled`. Returns false if there were
  /// none.
  bool wait_for_tasks(bool include_unlabeled);

 private:
  std::function<void()> on_finished_;
  std::vector<std::pair<std::shared_ptr<BackgroundTask>, std::jthread>> threads_;
};

/// Holds at most one task. Starting another, or destroying the slot, cancels it, so a continuation
/// may refer to the slot's owner.
class TaskSlot {
 public:
  TaskSlot();
  ~TaskSlot();
  TaskSlot(const TaskSlot&) = delete;
  TaskSlot& operator=(const TaskSlot&) = delete;

  void start(TaskRunner& runner, std::string label, BackgroundWork work);
  void cancel();
  /// Whether a task was started, is not canceled, and `poll` has not yet seen it finish.
  bool is_pending() const { return task_ && !task_->token.is_canceled; }
  /// If the task has finished, calls its continuation, or returns its error message if it threw.
  [[nodiscard]] std::optional<std::string> poll();

 private:
  std::shared_ptr<BackgroundTask> task_;
};

/// Runs a `Simulation` or a `ReplayState` to its end, unless `token` is canceled first.
void run_until_done(auto& simulation, const ProgressToken& token) {
  constexpr int kStepsPerBatch = 1 << 16;
  while (simulation.is_running() && !token.is_canceled) simulation.run(kStepsPerBatch);
}

}  // namespace lanewise::ui
