#pragma once

#include <map>
#include <string>
#include <string_view>

#include "ui/visualization/drawing/canvas.hpp"
#include "ui/visualization/model/run_status.hpp"

namespace lanewise::ui {

/// What the controls of a frame report to the host, which clears it before the next frame.
struct ControlRegistry {
  /// The rectangle of each control, by name, so that tests can find it.
  std::map<std::string, Rect, std::less<>> rects;
  /// The tooltip of the control under the mouse.
  std::string tooltip;
};

/// Immediate-mode widgets that need only a `Canvas`.
struct Widgets {
  Canvas& canvas;
  const Theme& theme;
  ControlRegistry& controls;

  Widgets copy_with_canvas(Canvas& other_canvas) const { return {other_canvas, theme, controls}; }

  /// Records `rect` under `name` in `ControlRegistry::rects`. Returns true if it was clicked.
  bool register_control(std::string name, Rect rect) const;
  /// Draws a button's background and registers the control. Returns true if it was clicked.
  bool draw_button(std::string name, Rect rect, bool is_selected = false) const;
  bool draw_text_button(std::string name, Rect rect, std::string_view label,
                        bool is_selected = false) const;
  /// Draws a button as wide as `label`, which is also its control name, and removes its space from
  /// the given `side` of `row`.
  bool draw_tool_button(Rect& row, TextAlign side, std::string_view label, std::string_view tooltip,
                        bool is_selected = false) const;
  /// Shows `text` as the tooltip if the mouse is over `rect`.
  void set_tooltip(Rect rect, std::string_view text) const;
  /// The rectangle that `draw_tool_button` would use.
  Rect get_tool_button_rect(Rect row, TextAlign side, std::string_view label) const;

  /// Draws a panel's background and returns its content area.
  Rect draw_panel(Rect rect) const;
  void draw_heading(Rect row, std::string_view text) const;
  /// Draws `text` in the center of an area that has no other content.
  void draw_placeholder(Rect area, std::string_view text) const;
  Color get_color(StatusLevel level) const;
  /// Draws a check mark, a cross or a dash.
  void draw_status_icon(Point center, StatusLevel level) const;
  /// Draws a filled diamond for an error, a triangle for a warning, or a ring for a note.
  void draw_severity_icon(Point center, sim::Severity severity) const;
  /// Draws a disc, with a hole if `has_condition`.
  void draw_breakpoint_icon(Point center, bool has_condition) const;
  void draw_heat_legend(Rect row, std::string_view title, std::string_view min_label,
                        std::string_view max_label) const;
  /// Draws a scrollbar to the right of `area`. Returns `position` after applying the mouse wheel
  /// and dragging.
  double update_scrollbar(Rect area, double position, double content_height,
                          float wheel_step = 54) const;
};

}  // namespace lanewise::ui
