#include <chrono>
#include <cmath>

#include "ui/desktop/views/panels/panels.hpp"

namespace lanewise::ui {

bool draw_task_progress(const UiContext& ui, Rect row) {
  // The progress bar of a task that ends within a few frames would only flicker.
  constexpr std::chrono::milliseconds kProgressDisplayDelay{150};
  BackgroundTask* task = ui.session.get_task_runner().find_active_task();
  if (task == nullptr) return false;
  const auto elapsed = std::chrono::steady_clock::now() - task->start_time;
  if (elapsed < kProgressDisplayDelay) return false;
  if (ui.draw_tool_button(row, TextAlign::Right, "Cancel", "Escape"))
    task->token.is_canceled = true;
  const Rect bar = row.cut_right(110, 8).inset(4, row.h / 2 - 3);
  ui.canvas.fill_rect(bar, ui.theme.border, 3);
  const float progress = task->token.progress;
  const auto animation_tick = static_cast<float>(elapsed / std::chrono::milliseconds(100) % 12);
  ui.canvas.fill_rect(progress > 0 ? Rect{bar.x, bar.y, bar.w * std::min(progress, 1.0F), bar.h}
                                   : bar.get_column(std::abs(animation_tick - 6) / 2, 4),
                      ui.theme.text, 3);
  ui.canvas.draw_text(row, task->label + "…",
                      {ui.theme.text, 14, FontStyle::Bold, TextAlign::Right});
  return true;
}

}  // namespace lanewise::ui
