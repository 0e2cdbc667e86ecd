#pragma once

#include "ui/desktop/views/ui_context.hpp"

namespace lanewise::ui {

/// Draws the open drop-down menu of the header or the toolbar.
void draw_menu(const UiContext& ui, Rect window);
void draw_help_dialog(const UiContext& ui, Rect window);
/// Opens the file picker at the directory of the open source file, or else where it was last.
void open_file_picker(const Session& session, ViewState& view);
void draw_file_picker(const UiContext& ui, Rect window);
void draw_launch_dialog(const UiContext& ui, Rect window);
/// Prompts for a breakpoint's condition, or for the directory to save the run in.
void draw_prompt_dialog(const UiContext& ui, Rect window);

}  // namespace lanewise::ui
