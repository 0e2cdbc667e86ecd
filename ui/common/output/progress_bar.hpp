#pragma once

#include <string>
#include <thread>

#include "support/progress_token.hpp"
#include "ui/common/output/signal_handling.hpp"

namespace lanewise::ui {

/// Shows the progress of a task on standard error, if that is a terminal and the task runs long
/// enough. Ctrl-C cancels the task.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);

  ProgressToken& get_progress_token() { return progress_token_; }

 private:
  InterruptGuard interrupt_guard_;
  ProgressToken progress_token_;
  std::jthread update_thread_;
};

}  // namespace lanewise::ui
