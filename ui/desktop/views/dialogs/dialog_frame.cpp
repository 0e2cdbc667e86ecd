#include "ui/desktop/views/dialogs/dialog_frame.hpp"

namespace lanewise::ui {

Rect draw_dialog_frame(const UiContext& ui, Rect window, Point size, std::string_view title) {
  ui.canvas.fill_rect(window, ui.theme.background.scale_alpha(0.8F));
  const Rect box = Rect::from_center(window.get_center(), size.x, size.y);
  ui.view.overlay_rect = box;
  Rect content = ui.draw_panel(box).inset(12, 9);
  ui.canvas.stroke_rect(box, ui.theme.border, 10);
  ui.canvas.draw_text(content.cut_top(30, 6), title, {ui.theme.text, 20, FontStyle::Bold});
  return content;
}

bool draw_dialog_buttons(const UiContext& ui, Rect row, std::string_view confirm_label) {
  const bool is_confirmed =
      ui.draw_tool_button(row, TextAlign::Right, confirm_label, "Enter", true);
  if (ui.draw_tool_button(row, TextAlign::Right, "Close", "Escape"))
    ui.view.overlay = Overlay::None;
  row = row.inset(0, -3);
  ui.canvas.draw_paragraph(row, ui.view.dialog_error, {ui.theme.error, 13});
  return is_confirmed;
}

}  // namespace lanewise::ui
