#include <fmt/format.h>

#include "ui/desktop/views/panels/panels.hpp"
#include "ui/visualization/components/primitives.hpp"
#include "ui/visualization/model/manual_scheduling.hpp"

namespace lanewise::ui {

using namespace sim;

void draw_manual_scheduling_bar(const UiContext& ui, const Scene& scene, Rect area) {
  ViewState& view = ui.view;
  const WarpId warp = ui.view.get_active_warp(scene.snapshot);
  const LaneMask suspended = get_suspended_lanes(ui.session, warp);
  LaneMask& selected_lanes = view.lanes_to_run;

  Rect button_row = area.cut_bottom(22, 4);
  const std::string selection_label =
      selected_lanes.is_full() ? fmt::format("warp {}", warp.value) : format_lanes(selected_lanes);
  const Rect run_button = button_row.cut_left(std::min(190.0F, button_row.w * 0.4F), 4);
  ui.set_tooltip(run_button, "Run only these lanes, to their next event (Enter)");
  if (ui.draw_text_button("run lanes", run_button, "Run " + selection_label, true))
    run_lanes(ui.session, warp, selected_lanes, view.step_granularity);
  if (ui.draw_tool_button(button_row, TextAlign::Left,
                          suspended.intersects(selected_lanes) ? "Thaw" : "Freeze",
                          "Frozen lanes run only when no other lanes can (F)")) {
    toggle_suspended_lanes(ui.session, warp, selected_lanes);
  }
  if (!selected_lanes.is_full() && ui.draw_tool_button(button_row, TextAlign::Left, "All lanes",
                                                       "Choose the whole warp again")) {
    selected_lanes = LaneMask::all();
  }
  ui.canvas.draw_fitted_text(button_row, "Click a warp to run it; drag over lanes to pick some",
                             scene.get_caption_style(TextAlign::Right), 10);

  const auto get_lane_at = [&](Point point) {
    return static_cast<u32>(
        std::clamp((point.x - area.x) / area.w * kWarpSize, 0.0F, kWarpSize - 1.0F));
  };
  ui.register_control("steered lanes", area);
  if (ui.canvas.is_multi_select_down()) {
    if (ui.canvas.is_clicked(area))
      selected_lanes =
          selected_lanes ^ LaneMask::from_lane(get_lane_at(ui.canvas.get_mouse_position()));
  } else if (ui.canvas.is_dragged(area)) {
    const auto [first_lane, last_lane] = std::minmax(
        {get_lane_at(ui.canvas.get_mouse_position()), get_lane_at(ui.canvas.get_drag_start())});
    selected_lanes =
        LaneMask::from_lane_count(last_lane + 1) - LaneMask::from_lane_count(first_lane);
  }
  if (selected_lanes.none()) selected_lanes = LaneMask::all();
  for (const LaneGroupView& group : scene.snapshot.get_lane_groups(warp)) {
    const Color color = scene.get_color(group);
    for (const u32 lane : group.lanes) {
      const Rect box = area.get_column(lane, kWarpSize).inset(1, 0);
      ui.canvas.fill_rect(box, ui.theme.make_tint(color, selected_lanes.contains(lane) ? 1 : 0.2F),
                          4);
      if (suspended.contains(lane)) draw_hatching(ui.canvas, box, ui.theme.panel.scale_alpha(0.7F));
      ui.canvas.draw_fitted_text(
          box, fmt::to_string(lane),
          {selected_lanes.contains(lane) ? ui.theme.text_on_accent : ui.theme.muted_text, 11,
           FontStyle::Bold, TextAlign::Center},
          8);
    }
  }
}

}  // namespace lanewise::ui
