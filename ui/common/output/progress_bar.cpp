#include "ui/common/output/progress_bar.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "support/interruptible_sleep.hpp"

namespace lanewise::ui {
namespace {

void draw_progress_bar(std::string_view label, float progress) {
  constexpr int kBarWidth = 24;
  const float fraction = std::clamp(progress, 0.0F, 1.0F);
  const std::string filled(static_cast<std::size_t>(kBarWidth * fraction), '#');
  std::fputs(
      fmt::format("\r{:.36} [{:<{}}] {:.0f}%\x1b[K", label, filled, kBarWidth, 100 * fraction)
          .c_str(),
      stderr);
}

void poll_progress(const std::stop_token& stop_token, const std::string& label,
                   ProgressToken* progress_token) {
  constexpr std::chrono::milliseconds kPollInterval(100);
  bool is_visible = false;
  while (sleep_unless_stopped(stop_token, kPollInterval)) {
    if (was_interrupted()) progress_token->is_canceled = true;
    is_visible = isatty(STDERR_FILENO) != 0;
    if (is_visible) draw_progress_bar(label, progress_token->progress);
  }
  if (is_visible) std::fputs("\r\x1b[K", stderr);
}

}  // namespace

ProgressBar::ProgressBar(std::string label)
    : update_thread_(poll_progress, std::move(label), &progress_token_) {}

}  // namespace lanewise::ui
