#pragma once

#include <pthread.h>

#include "support/integer_types.hpp"

/// Distinguishes the program's host threads from the simulator's workers, and tracks what they do.
namespace lanewise::shim {

enum class ThreadState : u8 {
  /// The thread executes Lanewise's code, or waits for its lock. Workers never leave this state.
  InShim,
  InProgram,
  /// The thread is in a CUDA wait, and gives other threads time to run.
  Delayed,
};

ThreadState get_thread_state();

/// Sets the calling thread's state until destruction.
class ScopedThreadState {
 public:
  explicit ScopedThreadState(ThreadState state);
  ScopedThreadState(const ScopedThreadState&) = delete;
  ScopedThreadState& operator=(const ScopedThreadState&) = delete;
  ~ScopedThreadState();

 private:
  ThreadState previous_;
};

using ThreadRoutine = void* (*)(void*);
using ThreadCreator = int (*)(pthread_t*, const pthread_attr_t*, ThreadRoutine, void*);

/// Calls `create`, which is `pthread_create`. The new thread is the program's if the caller is.
int create_thread(ThreadCreator create, pthread_t* thread, const pthread_attr_t* attributes,
                  ThreadRoutine routine, void* argument);

/// Whether the program has a thread besides the caller.
bool has_other_program_thread();
/// Whether such a thread is neither delayed nor blocked in the operating system.
bool is_other_program_thread_running();

}  // namespace lanewise::shim
