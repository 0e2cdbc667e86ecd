#pragma once

#include "ui/desktop/views/ui_context.hpp"

namespace lanewise::ui {

/// Dims `window` and draws a centered panel. Returns the content area below `title`.
Rect draw_dialog_frame(const UiContext& ui, Rect window, Point size, std::string_view title);
/// Draws the confirm and Close buttons next to the dialog's error message. Returns true if the
/// confirm button was clicked.
bool draw_dialog_buttons(const UiContext& ui, Rect row, std::string_view confirm_label);

}  // namespace lanewise::ui
