#include "ui/common/output/signal_handling.hpp"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <thread>

#include <semaphore.h>
#include <unistd.h>

#include "support/resource_exhaustion.hpp"
#include "support/temp_file_registry.hpp"

namespace lanewise::ui {
namespace {

std::atomic<int> guard_count = 0;
std::atomic<bool> is_stop_requested = false;
std::atomic<int> fatal_signal = 0;
sem_t exit_semaphore;
std::terminate_handler previous_terminate_handler = nullptr;

void on_signal(int signal_number) {
  is_stop_requested = true;
  if (guard_count != 0 && signal_number != SIGPIPE) return;
  fatal_signal = signal_number;
  sem_post(&exit_semaphore);
}

/// Runs on its own thread, which `on_signal` wakes, because deleting files is not
/// async-signal-safe.
void clean_up_on_fatal_signal() {
  while (sem_wait(&exit_semaphore) != 0) {
  }
  temp_file_registry::remove_all_temp_paths();
  // Bypasses stdio, whose lock another thread may hold.
  if (fatal_signal == SIGINT) dprintf(STDERR_FILENO, "interrupted\n");
  std::signal(fatal_signal, SIG_DFL);
  std::raise(fatal_signal);
}

/// Reports resource exhaustion on a library's internal thread, where nothing catches the exception.
void on_terminate() {
  try {
    if (const std::exception_ptr exception = std::current_exception())
      std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    if (const auto exhausted_resource = describe_resource_exhaustion(error)) {
      temp_file_registry::remove_all_temp_paths();
      std::fprintf(stderr, "error: %.*s\n", static_cast<int>(exhausted_resource->size()),
                   exhausted_resource->data());
      std::_Exit(2);
    }
  }
  previous_terminate_handler();
}

}  // namespace

void install_signal_handlers() {
  previous_terminate_handler = std::set_terminate(on_terminate);
  // A write beyond `ulimit -f` then fails as on a full disk. An empty handler is used because child
  // processes would inherit SIG_IGN.
  std::signal(SIGXFSZ, [](int) {});
  sem_init(&exit_semaphore, 0, 0);
  std::thread(clean_up_on_fatal_signal).detach();
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
  // A signal that the parent process ignores, as nohup does, stays ignored.
  for (const int signal_number : {SIGHUP, SIGPIPE}) {
    if (std::signal(signal_number, on_signal) == SIG_IGN) std::signal(signal_number, SIG_IGN);
  }
}

InterruptGuard::InterruptGuard() { ++guard_count; }
InterruptGuard::~InterruptGuard() { --guard_count; }

bool was_interrupted() { return is_stop_requested; }

}  // namespace lanewise::ui
