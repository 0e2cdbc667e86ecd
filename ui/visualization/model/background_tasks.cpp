#include "ui/visualization/model/background_tasks.hpp"

#include <exception>
#include <ranges>

#include "support/resource_exhaustion.hpp"

namespace lanewise::ui {

TaskRunner::TaskRunner(std::function<void()> on_finished) : on_finished_(std::move(on_finished)) {}

TaskRunner::~TaskRunner() {
  for (auto& [task, thread] : threads_) task->token.is_canceled = true;
}

std::shared_ptr<BackgroundTask> TaskRunner::start_task(std::string label, BackgroundWork work) {
  std::erase_if(threads_, [](const auto& entry) { return entry.first->is_done.load(); });
  auto task = std::make_shared<BackgroundTask>();
  task->label = std::move(label);
  threads_.emplace_back(task, [task, work = std::move(work), on_finished = on_finished_] {
    try {
      task->continuation = work(task->token);
    } catch (const std::exception& error) {
      task->error = get_error_message(error);
    }
    task->is_done = true;
    if (on_finished) on_finished();
  });
  return task;
}

BackgroundTask* TaskRunner::find_active_task() const {
  for (const auto& [task, thread] : threads_ | std::views::reverse) {
    if (!task->label.empty() && !task->is_done && !task->token.is_canceled) return task.get();
  }
  return nullptr;
}

bool TaskRunner::wait_for_tasks(bool include_unlabeled) {
  bool has_waited = false;
  for (auto& [task, thread] : threads_) {
    if (!thread.joinable() || (task->label.empty() && !include_unlabeled)) continue;
    thread.join();
    has_waited = true;
  }
  return has_waited;
}

TaskSlot::TaskSlot() = default;
TaskSlot::~TaskSlot() { cancel(); }

void TaskSlot::start(TaskRunner& runner, std::string label, BackgroundWork work) {
  cancel();
  task_ = runner.start_task(std::move(label), std::move(work));
}

void TaskSlot::cancel() {
  if (task_) std::exchange(task_, nullptr)->token.is_canceled = true;
}

std::optional<std::string> TaskSlot::poll() {
  if (!is_pending() || !task_->is_done) return {};
  // Empty the slot first, because the continuation may start another task in it.
  const std::shared_ptr<BackgroundTask> task = std::exchange(task_, nullptr);
  if (const Continuation continuation = std::exchange(task->continuation, nullptr)) continuation();
  return task->error;
}

}  // namespace lanewise::ui
