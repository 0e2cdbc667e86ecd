#include "sim/shim/program_threads.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace lanewise::shim {
namespace {

struct ThreadRecord {
  std::atomic<ThreadState> state = ThreadState::InShim;
  long id = 0;
};

constinit thread_local ThreadRecord current_thread;

struct ThreadRegistry {
  std::mutex mutex;
  std::vector<const ThreadRecord*> threads;
  /// Threads that have been created, but have not registered themselves yet.
  std::atomic<u32> starting_count = 0;
};

/// Never destroyed, because threads may outlive static destructors.
ThreadRegistry* thread_registry = nullptr;

void register_current_thread() {
  current_thread.id = syscall(SYS_gettid);
  const std::scoped_lock lock(thread_registry->mutex);
  thread_registry->threads.push_back(&current_thread);
}

/// A forked child has only the thread that called `fork`.
void reset_thread_registry() {
  thread_registry = new ThreadRegistry;
  register_current_thread();
}

[[gnu::constructor]] void register_main_thread() {
  reset_thread_registry();
  pthread_atfork(nullptr, nullptr, [] {
    const ScopedThreadState in_shim(ThreadState::InShim);
    reset_thread_registry();
  });
  current_thread.state = ThreadState::InProgram;
}

/// Keeps the calling thread registered until it returns or calls `pthread_exit`.
struct ThreadRegistration {
  ThreadRegistration() {
    register_current_thread();
    --thread_registry->starting_count;
  }
  ThreadRegistration(const ThreadRegistration&) = delete;
  ThreadRegistration& operator=(const ThreadRegistration&) = delete;
  ~ThreadRegistration() {
    const std::scoped_lock lock(thread_registry->mutex);
    std::erase(thread_registry->threads, &current_thread);
  }
};

struct ThreadStart {
  ThreadRoutine routine;
  void* argument;
};

void* run_program_thread(void* data) {
  const ThreadStart start = *std::unique_ptr<ThreadStart>(static_cast<ThreadStart*>(data));
  const ThreadRegistration registration;
  const ScopedThreadState in_program(ThreadState::InProgram);
  return start.routine(start.argument);
}

bool is_runnable(long thread_id) {
  const std::string path = fmt::format("/proc/self/task/{}/stat", thread_id);
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  std::array<char, 64> buffer{};
  const ssize_t size = read(descriptor, buffer.data(), buffer.size());
  close(descriptor);
  // The line starts with "ID (NAME) STATE". D is a short wait, as for a page fault.
  const std::string_view line(buffer.data(), std::max<ssize_t>(size, 0));
  return line.contains(") R ") || line.contains(") D ");
}

}  // namespace

ThreadState get_thread_state() { return current_thread.state; }

ScopedThreadState::ScopedThreadState(ThreadState state)
    : previous_(current_thread.state.exchange(state)) {}

ScopedThreadState::~ScopedThreadState() { current_thread.state = previous_; }

int create_thread(ThreadCreator create, pthread_t* thread, const pthread_attr_t* attributes,
                  ThreadRoutine routine, void* argument) {
  if (get_thread_state() != ThreadState::InProgram)
    return create(thread, attributes, routine, argument);
  const ScopedThreadState in_shim(ThreadState::InShim);
  ++thread_registry->starting_count;
  auto* start = new ThreadStart{routine, argument};
  const int error = create(thread, attributes, run_program_thread, start);
  if (error != 0) {
    delete start;
    --thread_registry->starting_count;
  }
  return error;
}

bool has_other_program_thread() {
  const std::scoped_lock lock(thread_registry->mutex);
  return thread_registry->starting_count != 0 ||
         std::ranges::any_of(thread_registry->threads,
                             [](const ThreadRecord* thread) { return thread != &current_thread; });
}

bool is_other_program_thread_running() {
  const auto is_running = [](const ThreadRecord* thread) {
    if (thread == &current_thread || thread->state == ThreadState::Delayed) return false;
    return is_runnable(thread->id) || thread->state == ThreadState::InShim;
  };
  const std::scoped_lock lock(thread_registry->mutex);
  // During the first pass, a thread may wake one that was already examined, and then block.
  for (int pass = 0; pass < 2; ++pass) {
    if (std::ranges::any_of(thread_registry->threads, is_running)) return true;
  }
  return thread_registry->starting_count != 0;
}

}  // namespace lanewise::shim
