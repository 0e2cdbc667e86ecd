#include <fmt/format.h>

#include "ui/desktop/views/actions.hpp"
#include "ui/desktop/views/panels/panels.hpp"
#include "ui/desktop/views/tabs/tabs.hpp"
#include "ui/desktop/views/ui_context.hpp"
#include "ui/visualization/components/primitives.hpp"
#include "ui/visualization/model/variable_inspection.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

constexpr float kCompactRowHeight = 24;

// A variable that is optimized out, or uniform across lanes, needs no per-lane values.
bool has_compact_row(const VariableView& variable) {
  return variable.is_optimized_out() || variable.get_uniform_value();
}

void draw_name_and_type(const UiContext& ui, Rect& row, const VariableView& variable) {
  const TextStyle name_style{ui.theme.text, 14, FontStyle::CodeBold};
  const TextStyle type_style{ui.theme.faint_text, 12, FontStyle::Code};
  ui.canvas.draw_text(row.cut_left(ui.canvas.measure_text_width(variable.name, name_style), 8),
                      variable.name, name_style);
  ui.canvas.draw_text(
      row.cut_left(
          std::min(row.w / 2, ui.canvas.measure_text_width(variable.type_name, type_style)), 12),
      variable.type_name, type_style);
}

/// Returns the lane whose value is under the mouse, if any.
std::optional<u32> draw_variable(const UiContext& ui, const Scene& scene, Rect row,
                                 const VariableView& variable) {
  if (!has_compact_row(variable)) {
    Rect title_row = row.cut_top(kCaptionHeight + 1);
    draw_name_and_type(ui, title_row, variable);
    row.cut_bottom(3);
    draw_lane_values(scene, row, variable.values, ui.theme.get_group_color(0));
    ui.register_control("variable " + variable.name, row);
    return ui.canvas.is_hovered(row) && scene.hover.value_bits ? scene.hover.lane : std::nullopt;
  }
  draw_name_and_type(ui, row, variable);
  if (variable.is_optimized_out()) {
    ui.canvas.draw_text(row, "optimized out", scene.get_caption_style());
    return {};
  }
  const std::string text =
      describe_value(scene.snapshot.get_launch(), *variable.get_uniform_value());
  const Rect chip = row.cut_left(std::min(row.w, 14 + 7.4F * text.size()), 8).inset(0, 3);
  draw_chip(scene, chip, text, ui.theme.faint_text);
  LaneMask lanes;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    if (variable.values[lane]) lanes |= LaneMask::from_lane(lane);
  }
  ui.canvas.draw_text(row, lanes.is_full() ? "in all lanes" : "in " + format_lanes(lanes),
                      {ui.theme.faint_text, 12});
  ui.register_control("variable " + variable.name, chip);
  return ui.canvas.is_hovered(chip) ? std::optional(lanes.get_first_lane()) : std::nullopt;
}

void draw_values_tab(const UiContext& ui, const Scene& scene, const RunSummary& /*summary*/,
                     Rect area) {
  const StepSnapshot& snapshot = scene.snapshot;
  Session& session = ui.session;
  const WarpId warp = ui.view.get_active_warp(snapshot);
  Rect title_row = area.cut_top(24, 6);
  const bool is_debug_build = session.is_debug_build();
  if (ui.draw_tool_button(title_row, TextAlign::Right, "Unoptimized",
                          "Compile with -G, which keeps variables by name (O)", is_debug_build)) {
    session.set_debug_build(!is_debug_build);
  }
  const TextStyle title_style{ui.theme.text, 18, FontStyle::Bold};
  const std::string title =
      fmt::format("{} of warp {}", is_debug_build ? "Variables" : "Registers", warp.value);
  ui.canvas.draw_text(title_row.cut_left(ui.canvas.measure_text_width(title, title_style), 12),
                      title, title_style);
  ui.canvas.draw_fitted_text(
      title_row,
      is_debug_build ? "Click a value for its history" : "Source names need unoptimized code",
      scene.get_caption_style(), 10);
  draw_warp_strip(ui, scene, area.cut_top(36, 4));

  const std::vector<VariableView> variables = list_variables(session.get_symbols(), snapshot, warp);
  if (variables.empty()) {
    return ui.draw_placeholder(area, snapshot.get_lane_groups(warp).empty()
                                         ? "This warp has exited."
                                         : "This warp has no values yet. Step forward.");
  }
  const Rect lane_row = area.cut_top(kLaneHeight, 4);
  LaneMask live_lanes;
  for (const LaneGroupView& group : snapshot.get_lane_groups(warp)) live_lanes |= group.lanes;
  draw_lanes(scene, lane_row, live_lanes, ui.theme.get_group_color(0));
  for (const LaneGroupView& group : snapshot.get_lane_groups(warp)) {
    for (const u32 lane : group.lanes & scene.zoom.get_lanes()) {
      draw_lane(scene, scene.get_lane_rect(lane_row, lane), lane,
                ui.theme.get_group_color(group.index));
    }
  }

  // Every per-lane row reserves the height for long values, so that rows do not move while
  // stepping.
  const auto get_row_height = [](const VariableView& variable) {
    return has_compact_row(variable) ? kCompactRowHeight : kCaptionHeight + kValuesHeight + 4;
  };
  float content_height = 0;
  for (const VariableView& variable : variables) content_height += get_row_height(variable);
  ui.view.get_tab_scroll() = ui.update_scrollbar(area, ui.view.get_tab_scroll(), content_height);
  const Canvas::ClipScope clip(ui.canvas, area.inset(-8, 0));
  float y = area.y - ui.view.get_tab_scroll();
  for (const VariableView& variable : variables) {
    const Rect row{area.x, y, area.w, get_row_height(variable)};
    y += row.h;
    if (row.get_bottom() < area.y || row.y > area.get_bottom()) continue;
    const std::optional<u32> lane = draw_variable(ui, scene, row, variable);
    if (!lane || !variable.locations[*lane]) continue;
    const StorageLocation& storage = *variable.locations[*lane];
    const std::string subject =
        variable.name + " of " + format_thread(snapshot.get_launch(), storage.thread);
    ui.controls.tooltip =
        subject + ": " + describe_value(snapshot.get_launch(), *variable.values[*lane]);
    if (ui.canvas.is_clicked(row))
      show_value_history(session, ui.view, storage, snapshot.step, subject);
  }
}

}  // namespace

constexpr Tab kValuesTab{"Values", "Variables or registers in all lanes", draw_values_tab};

}  // namespace lanewise::ui
