#include <fmt/format.h>

#include "ui/desktop/views/panels/panels.hpp"
#include "ui/visualization/components/timeline_view.hpp"
#include "ui/visualization/model/run_comparison.hpp"
#include "ui/visualization/model/step_caption.hpp"

namespace lanewise::ui {

namespace {

void draw_check_progress(const UiContext& ui, const RunSummary& summary, Rect row) {
  const bool is_paused = ui.session.get_output().is_paused;
  if (ui.draw_tool_button(row, TextAlign::Right, is_paused ? "Resume" : "Stop",
                          "The run that executes ahead of the displayed step")) {
    ui.session.set_scan_paused(!is_paused);
  }
  ui.canvas.draw_text(row.inset(6, 0),
                      "Checked up to step " + format_with_commas(summary.checked_step_count),
                      {ui.theme.muted_text, 13, FontStyle::Regular, TextAlign::Right});
}

}  // namespace

void draw_timeline_panel(const UiContext& ui, const Scene& scene, const RunSummary& summary,
                         Rect area) {
  Session& session = ui.session;
  const auto [title_row, tracks] = draw_timeline_frame(
      ui, summary, scene.snapshot.step, area,
      session.get_speed() == 1 ? "" : fmt::format("   ·   speed {}×", session.get_speed()));
  if (!draw_task_progress(ui, title_row.inset(0, -1))) {
    summary.is_fully_checked ? draw_timeline_legend(ui, title_row)
                             : draw_check_progress(ui, summary, title_row);
  }

  const TimelineInput input = draw_timeline_tracks(
      ui, scene, summary, ui.view, tracks, session.get_comparison().get_first_difference_step());
  if (input.clicked_finding_index) {
    ui.view.finding_index = *input.clicked_finding_index;
    session.seek_and_animate(summary.findings[ui.view.finding_index].step);
  }
  if (input.dragged_step) session.seek(*input.dragged_step);
}

}  // namespace lanewise::ui
