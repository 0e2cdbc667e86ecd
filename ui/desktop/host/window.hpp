#pragma once

#include <optional>

#include "ui/desktop/host/image.hpp"

struct GLFWwindow;

namespace lanewise::ui {

class App;

/// The GLFW window. It must outlive any `Session` that calls `request_redraw`.
class Window {
 public:
  /// Without `size`, the window covers most of the screen. Throws InputError if there is no display
  /// or no OpenGL.
  explicit Window(std::optional<PixelSize> size);
  ~Window();
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  /// Thread-safe.
  static void request_redraw();
  /// Runs the event loop until the window is closed, and sleeps while nothing changes.
  void run(App& app);

 private:
  void set_full_screen(bool is_full_screen);

  GLFWwindow* window_ = nullptr;
  /// The position and size to restore on leaving full screen.
  struct {
    int x = 0;
    int y = 0;
    PixelSize size;
  } windowed_geometry_;
};

}  // namespace lanewise::ui
