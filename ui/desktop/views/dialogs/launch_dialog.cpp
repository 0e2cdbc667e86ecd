#include <cmath>

#include <fmt/format.h>

#include "ui/desktop/views/dialogs/dialog_frame.hpp"
#include "ui/desktop/views/dialogs/dialogs.hpp"

namespace lanewise::ui {

namespace {

void draw_kernel_selector(const UiContext& ui, Rect row, LaunchForm& form) {
  const std::size_t kernel_count = form.kernels.size();
  if (kernel_count > 1) {
    if (ui.draw_text_button("next kernel", row.cut_right(34, 4), ">"))
      form.select_kernel((form.kernel_index + 1) % kernel_count);
    if (ui.draw_text_button("previous kernel", row.cut_right(34, 8), "<")) {
      form.select_kernel((form.kernel_index + kernel_count - 1) % kernel_count);
    }
    ui.canvas.draw_text(row.cut_right(110),
                        fmt::format("kernel {} of {}", form.kernel_index + 1, kernel_count),
                        {ui.theme.muted_text, 13, FontStyle::Regular, TextAlign::Right});
  }
  ui.canvas.draw_text(row, form.kernels[form.kernel_index]->display_name,
                      {ui.theme.get_group_color(0), 17, FontStyle::CodeBold});
}

}  // namespace

void draw_launch_dialog(const UiContext& ui, Rect window) {
  constexpr float kRowHeight = 34;
  ViewState& view = ui.view;
  Session& session = ui.session;
  LaunchForm& form = *view.launch_form;
  const float height = std::min(window.h - 40, 262 + kRowHeight * form.arguments.size());
  Rect area = draw_dialog_frame(ui, window, {760, height}, "Launch");
  draw_kernel_selector(ui, area.cut_top(28, 8), form);
  bool is_confirmed = draw_dialog_buttons(ui, area.cut_bottom(30, 8), "Run");
  Rect help_area = area.cut_bottom(38, 4);
  ui.canvas.draw_paragraph(
      help_area,
      "A number is 5 or 2.5. An array is [COUNT] of zeros, or [COUNT]:DATA with a "
      "value, a list 1,2,3, an expression i%7 or random(0,9). The initial values are guessed from "
      "the "
      "signature.",
      {ui.theme.muted_text, 13});

  Rect dimensions_row = area.cut_top(50, 12);
  std::size_t column = 0;
  for (const auto& [name, text] : {std::pair("grid", &form.grid),
                                   {"block", &form.block},
                                   {"dynamic shared bytes", &form.dynamic_shared}}) {
    Rect field_area = dimensions_row.get_column(column++, 3);
    field_area.cut_right(column < 3 ? 10 : 0);
    ui.canvas.draw_text(field_area.cut_top(20), name, {ui.theme.muted_text, 13});
    is_confirmed |= ui.draw_text_field(name, field_area, *text);
  }
  const std::size_t visible_row_count =
      std::max<std::size_t>(1, static_cast<std::size_t>((area.h + 4) / kRowHeight));
  view.overlay_scroll =
      ui.update_scrollbar({area.x, area.y, area.w, visible_row_count * kRowHeight},
                          view.overlay_scroll, kRowHeight * form.arguments.size(), kRowHeight);
  const auto first_row = static_cast<std::size_t>(std::lround(view.overlay_scroll / kRowHeight));
  for (std::size_t i = first_row;
       i < std::min(first_row + visible_row_count, form.arguments.size()); ++i) {
    LaunchForm::ArgumentField& field = form.arguments[i];
    Rect row = area.cut_top(kRowHeight - 4, 4);
    ui.canvas.draw_fitted_text(row.cut_left(170, 8), field.type_name,
                               {ui.theme.muted_text, 13, FontStyle::Code, TextAlign::Right}, 10);
    ui.canvas.draw_fitted_text(row.cut_left(130, 8), field.name,
                               {ui.theme.text, 14, FontStyle::CodeBold}, 10);
    is_confirmed |= ui.draw_text_field("argument " + field.name, row, field.text);
  }

  // The dialog stays open until the launch has started, and shows the error if it fails.
  if (is_confirmed) {
    view.dialog_error.clear();
    form.is_submitted = true;
    session.relaunch_kernel(form.to_option_strings());
  } else if (form.is_submitted && !session.is_loading()) {
    form.is_submitted = false;
    const bool has_failed = session.get_status_message().level == StatusLevel::Error;
    const std::string error = has_failed                      ? session.get_status_message().text
                              : session.get_prepared_launch() ? ""
                                                              : session.get_output().error;
    view.dialog_error = error.substr(0, error.find('\n'));
    session.show_status_message("");
    if (error.empty()) view.overlay = Overlay::None;
  }
}

}  // namespace lanewise::ui
