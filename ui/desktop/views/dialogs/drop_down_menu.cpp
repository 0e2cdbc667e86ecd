#include <imgui.h>

#include "sim/schedule/policy_info.hpp"
#include "ui/desktop/views/dialogs/dialogs.hpp"
#include "ui/visualization/model/manual_scheduling.hpp"
#include "ui/visualization/model/run_comparison.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

constexpr float kItemHeight = 46;

struct MenuItem {
  std::string control_name;
  std::string_view label;
  std::string_view description;
  bool is_selected = false;
  std::function<void()> on_select;
  /// If set, the item also has a "from here" button, which applies it from the current step.
  std::function<void()> on_select_from_here;
};

std::vector<MenuItem> build_menu_items(const UiContext& ui) {
  Session& session = ui.session;
  const Overlay menu = ui.view.overlay;
  const std::vector<Variant>& variants = session.get_scenario()->variants;
  std::vector<MenuItem> items;
  for (std::size_t i = 0; i < variants.size() && menu != Overlay::ScheduleMenu; ++i) {
    const bool is_current_variant = i == session.get_variant_index();
    MenuItem item{"variant " + variants[i].name, variants[i].name, variants[i].description,
                  is_current_variant, [&session, i] { session.select_variant(i); }};
    if (menu == Overlay::ComparisonMenu) {
      if (is_current_variant) continue;
      item.on_select = [&session, i] { session.get_comparison().start({i}); };
    }
    items.push_back(std::move(item));
  }
  const auto& snapshot = session.get_output().snapshot;
  for (std::size_t i = 0; i < kPolicyNames.size() && menu != Overlay::VariantMenu; ++i) {
    const auto policy = static_cast<Policy>(i);
    MenuItem item{"schedule " + std::string(kPolicyNames[i]), kPolicyNames[i],
                  get_policy_info(policy).summary};
    if (menu == Overlay::ComparisonMenu) {
      item.on_select = [&session, policy] {
        session.get_comparison().start({session.get_variant_index(), policy});
      };
    } else {
      item.is_selected = policy == get_current_policy(session);
      item.on_select = [&session, policy] { session.select_policy(policy); };
      if (snapshot && snapshot->step > 0 && snapshot->after.get_status() == LaunchStatus::Running &&
          !item.is_selected && can_switch_policy(get_current_policy(session), policy)) {
        item.on_select_from_here = [&session, policy] { switch_policy(session, policy); };
      }
    }
    items.push_back(std::move(item));
  }
  return items;
}

}  // namespace

void draw_menu(const UiContext& ui, Rect window) {
  ViewState& view = ui.view;
  const std::optional<Rect> anchor = view.menu_anchor;
  if (!anchor) {
    view.overlay = Overlay::None;
    return;
  }
  const std::vector<MenuItem> items = build_menu_items(ui);
  const float width = view.overlay == Overlay::ScheduleMenu ? 380 : 480;
  const float top = anchor->get_bottom() + 6;
  Rect menu_area{std::min(anchor->x, window.get_right() - width - 8), top, width,
                 std::min(kItemHeight * items.size() + 8, window.get_bottom() - top - 12)};
  view.overlay_rect = menu_area;
  ui.canvas.fill_rect(menu_area, ui.theme.panel, 8);
  ui.canvas.stroke_rect(menu_area, ui.theme.faint_text, 8);
  menu_area = menu_area.inset(10, 4);

  std::size_t& focused_index = view.menu_index;
  const std::size_t previous_index = focused_index;
  const bool was_just_opened = std::exchange(view.should_take_focus, false);
  if (was_just_opened)
    focused_index = std::ranges::find(items, true, &MenuItem::is_selected) - items.begin();
  if (ImGui::IsKeyPressed(ImGuiKey_DownArrow)) ++focused_index;
  if (ImGui::IsKeyPressed(ImGuiKey_UpArrow)) focused_index += items.size() - 1;
  focused_index %= items.size();
  if (was_just_opened || focused_index != previous_index)
    view.overlay_scroll = kItemHeight * focused_index - menu_area.h / 2;
  view.overlay_scroll =
      ui.update_scrollbar(menu_area, view.overlay_scroll, kItemHeight * items.size());

  std::function<void()> action;
  if (ImGui::IsKeyPressed(ImGuiKey_Enter)) {
    action = ImGui::GetIO().KeyShift ? items[focused_index].on_select_from_here
                                     : items[focused_index].on_select;
  }
  const Canvas::ClipScope clip(ui.canvas, menu_area.inset(-6, 0));
  for (auto i = static_cast<std::size_t>(view.overlay_scroll / kItemHeight); i < items.size();
       ++i) {
    const MenuItem& item = items[i];
    Rect row = Rect{menu_area.x, menu_area.y + kItemHeight * i - view.overlay_scroll, menu_area.w,
                    kItemHeight}
                   .inset(-6, 0);
    if (row.y > menu_area.get_bottom()) break;
    if (ui.canvas.is_hovered(row) || i == focused_index)
      ui.canvas.fill_rect(row, ui.theme.raised_panel, 6);
    if (item.on_select_from_here) {
      const Rect button = row.cut_right(92).inset(6, 11);
      ui.set_tooltip(button, "Keep the run so far, and switch at this step (Shift+Enter)");
      if (ui.draw_text_button(item.control_name + " from here", button, "from here"))
        action = item.on_select_from_here;
      ui.canvas.stroke_rect(button, ui.theme.border, 6);
    }
    if (ui.register_control(item.control_name, row)) action = item.on_select;
    const Point marker_center = row.cut_left(28).get_center();
    if (item.is_selected) ui.canvas.fill_circle(marker_center, 4, ui.theme.text);
    row = row.inset(2, 4);
    if (!item.description.empty())
      ui.canvas.draw_text(row.cut_bottom(18), item.description, {ui.theme.muted_text, 12.5F});
    ui.canvas.draw_text(row, item.label, {ui.theme.text, 14, FontStyle::Bold});
  }
  if (!action) return;
  view.overlay = Overlay::None;
  action();
}

}  // namespace lanewise::ui
