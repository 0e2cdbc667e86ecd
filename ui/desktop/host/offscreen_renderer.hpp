#pragma once

#include "ui/desktop/host/image.hpp"

namespace lanewise::ui {

class App;

/// Renders an `App` without a display, through surfaceless EGL. Input comes from the events added
/// to `ImGuiIO`.
class OffscreenRenderer {
 public:
  /// Throws InputError if there is no OpenGL driver.
  OffscreenRenderer(App& app, PixelSize size);
  ~OffscreenRenderer();
  OffscreenRenderer(const OffscreenRenderer&) = delete;
  OffscreenRenderer& operator=(const OffscreenRenderer&) = delete;

  /// Builds the draw data of a frame, `elapsed_seconds` after the previous one, without rasterizing
  /// it.
  void build_frame(float elapsed_seconds = 1e-6F);
  /// Rasterizes the last built frame and returns its pixels.
  Image capture_image();

 private:
  App& app_;
  PixelSize size_;
  void* display_ = nullptr;
  void* context_ = nullptr;
};

}  // namespace lanewise::ui
