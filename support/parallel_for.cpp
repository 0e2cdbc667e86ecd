#include "support/parallel_for.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace lanewise {

u32 get_max_thread_count() {
  using Control = tbb::global_control;
  return static_cast<u32>(
      std::min<std::size_t>(Control::active_value(Control::max_allowed_parallelism),
                            tbb::this_task_arena::max_concurrency()));
}

void parallel_for(std::size_t count, u32 thread_count,
                  const std::function<void(std::size_t)>& callback) {
  // These mutexes protect no data. They give ThreadSanitizer the happens-before edges that it
  // cannot observe inside libtbb.
  static std::mutex start_mutex;
  static std::mutex end_mutex;
  const auto lock_and_unlock = [](std::mutex& mutex) { const std::scoped_lock lock(mutex); };

  std::atomic<std::size_t> next_index = 0;
  lock_and_unlock(start_mutex);
  // Without isolation, a thread that waits here could steal a task of another simulation.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(std::size_t{0}, std::min<std::size_t>(count, thread_count), [&](std::size_t) {
      lock_and_unlock(start_mutex);
      for (std::size_t index = next_index++; index < count; index = next_index++) callback(index);
      lock_and_unlock(end_mutex);
    });
  });
  lock_and_unlock(end_mutex);
}

}  // namespace lanewise
