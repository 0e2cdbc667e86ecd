#include "ui/desktop/views/ui_context.hpp"

#include <utility>

#include <imgui.h>
#include <imgui_stdlib.h>

#include "ui/visualization/model/debugger.hpp"

namespace lanewise::ui {

void UiContext::begin_imgui_widget(Rect rect, const TextStyle& style) const {
  const Point top_left = canvas.snap_to_pixels(Point{rect.x, rect.y});
  ImGui::SetCursorScreenPos({top_left.x, top_left.y});
  ImGui::SetNextItemWidth(rect.w * canvas.get_scale());
  backend.push_font(canvas.get_font(style));
}

void UiContext::end_imgui_widget() const { ImGui::PopFont(); }

bool UiContext::draw_text_field(const std::string& name, Rect rect, std::string& text) const {
  register_control(name, rect);
  canvas.fill_rect(rect, theme.raised_panel, 6);
  begin_imgui_widget(rect, {{}, 14, FontStyle::Code});
  ImGui::PushStyleVar(
      ImGuiStyleVar_FramePadding,
      {8 * canvas.get_scale(), (rect.h * canvas.get_scale() - ImGui::GetFontSize()) / 2});
  if (std::exchange(view.should_take_focus, false)) ImGui::SetKeyboardFocusHere();
  const bool was_enter_pressed =
      ImGui::InputText(("##" + name).c_str(), &text, ImGuiInputTextFlags_EnterReturnsTrue);
  if (ImGui::IsItemActive()) canvas.stroke_rect(rect, theme.muted_text, 6, 1.5F);
  ImGui::PopStyleVar();
  end_imgui_widget();
  return was_enter_pressed;
}

MemoryView UiContext::make_memory_view(const Scene& scene, const RunSummary& summary) const {
  return {*this, scene, summary, view, session.get_debugger().get_watchpoints()};
}

}  // namespace lanewise::ui
