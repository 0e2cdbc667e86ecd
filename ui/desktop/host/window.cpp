#include "ui/desktop/host/window.hpp"

#include <chrono>
#include <cstdlib>
#include <thread>

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <fmt/format.h>
#include <imgui.h>
#include <imgui_impl_glfw.h>
#include <imgui_impl_opengl3.h>
#include <imgui_internal.h>

#include "support/input_error.hpp"
#include "ui/desktop/views/app.hpp"

namespace lanewise::ui {

namespace {

/// Caps the frame rate on drivers without vsync.
constexpr std::chrono::milliseconds kMinFrameTime{8};

[[noreturn]] void throw_glfw_error(std::string_view reason) {
  const char* cause = nullptr;
  glfwGetError(&cause);
  const std::string message = fmt::format(
      "cannot open a window: {} ({}).\nWith no display, `lanewise render FILE -o out.png` draws a "
      "picture and `lanewise run FILE` reports in text.",
      reason, cause != nullptr ? cause : "no cause given");
  glfwTerminate();
  throw InputError(message);
}

PixelSize get_default_window_size() {
  GLFWmonitor* monitor = glfwGetPrimaryMonitor();
  if (monitor == nullptr) return {};
  PixelSize screen;
  glfwGetMonitorWorkarea(monitor, nullptr, nullptr, &screen.width, &screen.height);
  const int max_width = std::min(screen.width, screen.height * 16 / 9);
  const int window_width = std::max(max_width * 5 / 6, std::min(max_width, PixelSize{}.width));
  return window_width > 0 ? PixelSize{window_width, window_width * 9 / 16} : PixelSize{};
}

GLFWmonitor* find_monitor_at(int x, int y) {
  int monitor_count = 0;
  GLFWmonitor** monitors = glfwGetMonitors(&monitor_count);
  for (int index = 0; index < monitor_count; ++index) {
    int left = 0;
    int top = 0;
    PixelSize size;
    glfwGetMonitorWorkarea(monitors[index], &left, &top, &size.width, &size.height);
    if (x >= left && x < left + size.width && y >= top && y < top + size.height) {
      return monitors[index];
    }
  }
  return glfwGetPrimaryMonitor();
}

}  // namespace

Window::Window(std::optional<PixelSize> size) {
#ifdef GLFW_PLATFORM_X11
  // Without a Wayland display, probing for one makes the library print an error.
  if (std::getenv("WAYLAND_DISPLAY") == nullptr) glfwInitHint(GLFW_PLATFORM, GLFW_PLATFORM_X11);
#endif
  if (glfwInit() == GLFW_FALSE) throw_glfw_error("there is no display");
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 2);
  glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
  const PixelSize window_size = size ? *size : get_default_window_size();
  window_ = glfwCreateWindow(window_size.width, window_size.height, "Lanewise", nullptr, nullptr);
  if (window_ == nullptr) throw_glfw_error("the display has no OpenGL 3.2");
  glfwSetWindowSizeLimits(window_, kMinWindowSize.width, kMinWindowSize.height, GLFW_DONT_CARE,
                          GLFW_DONT_CARE);
  glfwMakeContextCurrent(window_);
  glfwSwapInterval(1);
}

Window::~Window() { glfwTerminate(); }

void Window::request_redraw() { glfwPostEmptyEvent(); }

void Window::set_full_screen(bool is_full_screen) {
  if (is_full_screen == (glfwGetWindowMonitor(window_) != nullptr)) return;
  if (!is_full_screen) {
    return glfwSetWindowMonitor(window_, nullptr, windowed_geometry_.x, windowed_geometry_.y,
                                windowed_geometry_.size.width, windowed_geometry_.size.height,
                                GLFW_DONT_CARE);
  }
  glfwGetWindowPos(window_, &windowed_geometry_.x, &windowed_geometry_.y);
  glfwGetWindowSize(window_, &windowed_geometry_.size.width, &windowed_geometry_.size.height);
  GLFWmonitor* monitor = find_monitor_at(windowed_geometry_.x + windowed_geometry_.size.width / 2,
                                         windowed_geometry_.y + windowed_geometry_.size.height / 2);
  const GLFWvidmode* mode = monitor != nullptr ? glfwGetVideoMode(monitor) : nullptr;
  if (mode == nullptr) return;
  // Do not minimize on focus loss, so that slides stay visible while another monitor is in use.
  glfwSetWindowAttrib(window_, GLFW_AUTO_ICONIFY, GLFW_FALSE);
  glfwSetWindowMonitor(window_, monitor, 0, 0, mode->width, mode->height, mode->refreshRate);
}

void Window::run(App& app) {
  if (!ImGui_ImplOpenGL3_Init("#version 150")) throw InputError("OpenGL could not be loaded");
  ImGui_ImplGlfw_InitForOpenGL(window_, true);
  glfwSetWindowUserPointer(window_, &app);
  glfwSetDropCallback(window_, [](GLFWwindow* window, int path_count, const char** paths) {
    if (path_count > 0)
      static_cast<App*>(glfwGetWindowUserPointer(window))->get_session().open_file(paths[0]);
  });
  for (int extra_frame_count = 0; glfwWindowShouldClose(window_) == GLFW_FALSE;) {
    const auto frame_start = std::chrono::steady_clock::now();
    ImGui_ImplOpenGL3_NewFrame();
    ImGui_ImplGlfw_NewFrame();
    app.build_frame();
    ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
    glfwSwapBuffers(window_);
    set_full_screen(app.get_view_state().is_full_screen);
    std::this_thread::sleep_until(frame_start + kMinFrameTime);

    // ImGui spreads a burst of input over several frames, and takes two more to move the focus.
    const ImGuiContext& context = *ImGui::GetCurrentContext();
    const bool has_input = !context.InputEventsQueue.empty() || !context.InputEventsTrail.empty();
    extra_frame_count = has_input ? 3 : std::max(extra_frame_count - 1, 0);
    const bool is_minimized = glfwGetWindowAttrib(window_, GLFW_ICONIFIED) == GLFW_TRUE;
    if (!is_minimized && (extra_frame_count > 0 || app.needs_another_frame())) {
      glfwPollEvents();
    } else if (!is_minimized && app.is_busy()) {
      glfwWaitEventsTimeout(0.1);
    } else {
      glfwWaitEvents();
    }
  }
  ImGui_ImplGlfw_Shutdown();
  ImGui_ImplOpenGL3_Shutdown();
}

}  // namespace lanewise::ui
