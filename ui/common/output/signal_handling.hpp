#pragma once

namespace lanewise::ui {

/// Installs handlers for SIGINT and similar signals that delete temporary files before terminating
/// the process.
void install_signal_handlers();

/// While an instance exists, SIGINT only sets a flag, so that the command can report its partial
/// results.
class InterruptGuard {
 public:
  InterruptGuard();
  ~InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
};

bool was_interrupted();

}  // namespace lanewise::ui
