#include "ui/visualization/components/timeline_view.hpp"

#include <cmath>

#include <fmt/format.h>

#include "ui/visualization/model/step_caption.hpp"

namespace lanewise::ui {

using namespace sim;
using Activity = RunSummary::Activity;

namespace {

Color get_activity_color(const Theme& theme, Activity activity) {
  switch (activity) {
    case Activity::Exchange: return theme.get_group_color(0);
    case Activity::Read: return theme.read;
    case Activity::Write: return theme.write;
    case Activity::Sync: return theme.sync;
    default: return theme.faint_text.scale_alpha(0.55F);
  }
}

/// Reads fill the top of a row and writes the bottom, so that they differ in position as well as
/// color.
Rect get_activity_rect(Rect rect, Activity activity) {
  if (rect.h < 7 || activity == Activity::Sync || activity == Activity::Exchange) return rect;
  if (activity == Activity::Read) return rect.cut_top(rect.h * 0.65F);
  if (activity == Activity::Write) return rect.cut_bottom(rect.h * 0.65F);
  return rect.inset(0, rect.h * 0.35F);
}

/// Converts between steps and x positions on `track`. Step n covers the interval from n - 1 to n.
struct StepAxis {
  Rect track;
  u64 step_count;

  float step_to_x(double step) const {
    return track.x +
           track.w * static_cast<float>(std::min(1.0, step / std::max<u64>(step_count, 1)));
  }
  u64 x_to_step(float x) const {
    const double fraction = std::clamp((x - track.x) / track.w, 0.0F, 1.0F);
    return static_cast<u64>(std::ceil(fraction * static_cast<double>(step_count)));
  }
};

void draw_activity_row(const Widgets& ui, const RunSummary& summary, const StepAxis& axis, Rect row,
                       u32 warp, LaneMask lanes) {
  const u64 columns_per_bucket =
      1 + summary.get_column_count() * 2 / static_cast<u64>(std::max(axis.track.w, 1.0F));
  const auto column_to_x = [&](u64 column) {
    return axis.step_to_x(column * summary.get_steps_per_column());
  };
  // Dim the row when each bucket aggregates many steps, where full colors would only be noise.
  const float opacity = columns_per_bucket * summary.get_steps_per_column() > 32 ? 0.22F : 1;
  Activity current_activity = Activity::None;
  u64 start_column = 0;
  for (u64 column = 0; column < summary.get_column_count() + columns_per_bucket;
       column += columns_per_bucket) {
    RunSummary::TimelineCell cell;
    for (u64 i = column; i < std::min(column + columns_per_bucket, summary.get_column_count());
         ++i) {
      if (summary.get_cell(i, warp).lanes.intersects(lanes)) cell.merge(summary.get_cell(i, warp));
    }
    if (cell.activity == current_activity) continue;
    if (current_activity != Activity::None) {
      ui.canvas.fill_rect(
          get_activity_rect({column_to_x(start_column), row.y,
                             column_to_x(column) - column_to_x(start_column), row.h},
                            current_activity),
          get_activity_color(ui.theme, current_activity).scale_alpha(opacity));
    }
    current_activity = cell.activity;
    start_column = column;
  }
}

/// Draws nothing if the releases are too dense to distinguish.
void draw_barrier_releases(const Widgets& ui, const RunSummary& summary, const StepAxis& axis,
                           Rect rows_area) {
  std::vector<float> x_positions;
  for (u64 column = 0; column < summary.get_column_count(); ++column) {
    if (summary.has_barrier_release(column))
      x_positions.push_back(axis.step_to_x((column + 1) * summary.get_steps_per_column()));
  }
  if (x_positions.size() * 8 > rows_area.w) return;
  for (const float x : x_positions) {
    ui.canvas.fill_rect({x - 1, rows_area.y - 2, 1.5F, rows_area.h + 4},
                        ui.theme.sync.scale_alpha(0.8F));
  }
}

}  // namespace

TimelineLayout draw_timeline_frame(const Widgets& ui, const RunSummary& summary, u64 step,
                                   Rect area, std::string_view title_suffix) {
  area = ui.draw_panel(area).inset(0, -3);
  const Rect title_row = area.cut_top(18);
  ui.draw_heading(title_row, fmt::format("Step {} of {}{}{}", format_with_commas(step),
                                         format_with_commas(summary.step_count),
                                         summary.is_scan_complete ? "" : " so far", title_suffix));
  return {title_row, area};
}

void draw_timeline_legend(const Widgets& ui, Rect row) {
  const TextStyle style{ui.theme.muted_text, 12};
  for (const auto& [name, activity] : {std::pair("sync", Activity::Sync),
                                       {"shuffle or vote", Activity::Exchange},
                                       {"write", Activity::Write},
                                       {"read", Activity::Read},
                                       {"compute", Activity::Compute}}) {
    ui.canvas.draw_text(row.cut_right(ui.canvas.measure_text_width(name, style), 5), name, style);
    ui.canvas.fill_rect(
        get_activity_rect(Rect::from_center(row.cut_right(9, 14).get_center(), 9, 12), activity),
        get_activity_color(ui.theme, activity));
  }
}

TimelineInput draw_timeline_tracks(const Widgets& ui, const Scene& scene, const RunSummary& summary,
                                   VisualizationState& state, Rect area,
                                   std::optional<u64> first_difference_step) {
  const u64 step = scene.snapshot.step;
  Rect label_column = area.cut_left(54, 4);
  const StepAxis axis{area.inset(4, 0), summary.step_count};
  const Rect marker_row = area.cut_top(15);
  label_column.cut_top(marker_row.h);
  const Rect rows_area = area.inset(4, 0);

  std::optional<u32>& expanded_warp = state.expanded_warp;
  if (expanded_warp >= summary.get_warp_count()) expanded_warp.reset();
  const u32 row_count = expanded_warp ? kWarpSize : summary.get_warp_count();
  const u32 label_interval =
      std::max(1U, static_cast<u32>(std::ceil(row_count * 11 / rows_area.h)));
  for (u32 i = 0; i < row_count; ++i) {
    const Rect row = rows_area.get_row(i, row_count).inset(0, rows_area.h / row_count > 6 ? 1 : 0);
    const bool is_highlighted = expanded_warp ? scene.highlighted_lanes.contains(i)
                                              : i == scene.snapshot.get_actor().warp.value;
    ui.canvas.fill_rect(row, ui.theme.raised_panel.scale_alpha(is_highlighted ? 1 : 0.45F));
    draw_activity_row(ui, summary, axis, row, expanded_warp.value_or(i),
                      expanded_warp ? LaneMask::from_lane(i) : LaneMask::all());
    if (expanded_warp || i % label_interval != 0) continue;
    Rect label_box = label_column.get_row(i, row_count);
    label_box.h = std::min(label_box.h * label_interval, label_column.get_bottom() - label_box.y);
    if (label_box.h < 10) continue;
    const bool is_hovered = ui.canvas.is_hovered(label_box);
    ui.canvas.draw_text(
        label_box, fmt::format("warp {}", i),
        {is_highlighted || is_hovered ? ui.theme.text : ui.theme.muted_text, 11.5F});
  }
  if (expanded_warp) {
    ui.canvas.draw_text(label_column.get_row(0, 3), fmt::format("warp {}", *expanded_warp),
                        {ui.theme.text, 12, FontStyle::Bold});
    ui.canvas.draw_text(label_column.get_row(1, 3), "by lane", {ui.theme.muted_text, 11.5F});
  }
  if (ui.register_control("warp names", label_column)) {
    const auto row_index = static_cast<u32>((ui.canvas.get_mouse_position().y - label_column.y) /
                                            label_column.h * row_count);
    expanded_warp =
        expanded_warp ? std::nullopt : std::optional(std::min(row_index, row_count - 1));
  }

  draw_barrier_releases(ui, summary, axis, rows_area);

  const float playhead_x = axis.step_to_x(std::max(0.0, static_cast<double>(step) - 0.5));
  ui.canvas.fill_rect({playhead_x - 2.5F, rows_area.y - 3, 5, rows_area.h + 6}, ui.theme.panel);
  ui.canvas.fill_rect(
      {playhead_x - 1.5F, marker_row.y + 4, 3, rows_area.get_bottom() - marker_row.y},
      ui.theme.text, 1);
  if (scene.finding == nullptr) {
    ui.canvas.fill_rect(Rect::from_center({playhead_x, marker_row.get_center().y}, 11, 11),
                        ui.theme.text, 3);
  }

  if (first_difference_step) {
    const Rect marker =
        Rect::from_center({axis.step_to_x(static_cast<double>(*first_difference_step) - 0.5),
                           marker_row.get_center().y},
                          15, 15);
    ui.canvas.fill_rect(marker, ui.theme.text, 3);
    ui.canvas.draw_text(marker.inset(-4, 0), "≠",
                        {ui.theme.panel, 14, FontStyle::Bold, TextAlign::Center});
  }

  TimelineInput input;
  bool is_dragging_marker = false;
  for (std::size_t i = summary.findings.size(); i-- > 0;) {
    const Finding& finding = summary.findings[i];
    const Point center{axis.step_to_x(static_cast<double>(finding.step) - 0.5),
                       marker_row.get_center().y};
    ui.draw_severity_icon(center, finding.severity);
    const Rect hit_box = Rect::from_center(center, 14, marker_row.h);
    is_dragging_marker |= ui.canvas.is_dragged(hit_box);
    if (ui.register_control(fmt::format("mark {}", i), hit_box)) input.clicked_finding_index = i;
  }

  const Rect track = axis.track.inset(-8, 0);
  ui.register_control("timeline", axis.track);
  if (const u64 target_step = axis.x_to_step(ui.canvas.get_mouse_position().x);
      ui.canvas.is_dragged(track) && !is_dragging_marker && target_step != step) {
    input.dragged_step = target_step;
  }
  return input;
}

}  // namespace lanewise::ui
