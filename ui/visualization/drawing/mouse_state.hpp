#pragma once

#include <optional>

#include "ui/visualization/drawing/geometry.hpp"

namespace lanewise::ui {

/// The mouse input of one frame, in pixels. The default is no input, as for an exported image.
struct MouseState {
  /// Far outside any canvas if there is no mouse.
  Point position{-1e9F, -1e9F};
  /// Where the left button was pressed, while it is held.
  std::optional<Point> drag_start;
  /// Button presses in this frame.
  bool is_clicked = false;
  bool is_double_clicked = false;
  bool is_right_clicked = false;
  /// Shift or Ctrl is held.
  bool is_multi_select_down = false;
  /// In notches; positive is up.
  float wheel_delta = 0;
};

}  // namespace lanewise::ui
