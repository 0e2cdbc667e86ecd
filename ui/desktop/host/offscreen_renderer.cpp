#include "ui/desktop/host/offscreen_renderer.hpp"

#include <cstdlib>
#include <filesystem>

#define EGL_NO_X11
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <fmt/format.h>
#include <imgui.h>
#include <imgui_impl_opengl3.h>

#include "support/input_error.hpp"
#include "support/installation.hpp"
#include "ui/desktop/views/app.hpp"

namespace lanewise::ui {

namespace {

[[noreturn]] void throw_egl_error(std::string_view reason) {
  throw InputError(fmt::format(
      "cannot draw: {} (EGL error {:#x}). Drawing needs Mesa's OpenGL driver: ./dev build installs "
      "it, and on Debian so does `apt install libegl-mesa0 libgl1-mesa-dri`",
      reason, eglGetError()));
}

}  // namespace

OffscreenRenderer::OffscreenRenderer(App& app, PixelSize size) : app_(app), size_(size) {
  // libEGL does not search the directory in which conda's Mesa registers its driver.
  if (const auto driver_manifest = get_installed_path("share/lanewise/egl-driver.json");
      is_regular_file(driver_manifest)) {
    setenv("__EGL_VENDOR_LIBRARY_FILENAMES", driver_manifest.c_str(), 0);
  }
  display_ = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, nullptr);
  if (display_ == EGL_NO_DISPLAY || eglInitialize(display_, nullptr, nullptr) == EGL_FALSE) {
    throw_egl_error("no driver works without a display");
  }
  eglBindAPI(EGL_OPENGL_API);
  constexpr std::array<EGLint, 5> kAttributes = {EGL_CONTEXT_MAJOR_VERSION, 3,
                                                 EGL_CONTEXT_MINOR_VERSION, 2, EGL_NONE};
  context_ = eglCreateContext(display_, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, kAttributes.data());
  if (context_ == EGL_NO_CONTEXT ||
      eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context_) == EGL_FALSE) {
    throw_egl_error("the driver lacks OpenGL 3.2");
  }

  GLuint renderbuffer = 0;
  GLuint framebuffer = 0;
  glGenRenderbuffers(1, &renderbuffer);
  glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
  glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, size.width, size.height);
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
  if (glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) {
    throw_egl_error(
        fmt::format("the driver cannot create a {}x{} framebuffer", size.width, size.height));
  }
  if (!ImGui_ImplOpenGL3_Init("#version 150")) throw_egl_error("OpenGL could not be loaded");
}

OffscreenRenderer::~OffscreenRenderer() {
  ImGui_ImplOpenGL3_Shutdown();
  eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  eglDestroyContext(display_, context_);
}

void OffscreenRenderer::build_frame(float elapsed_seconds) {
  ImGuiIO& io = ImGui::GetIO();
  io.DisplaySize = {static_cast<float>(size_.width), static_cast<float>(size_.height)};
  io.DeltaTime = elapsed_seconds;
  ImGui_ImplOpenGL3_NewFrame();
  app_.build_frame();
}

Image OffscreenRenderer::capture_image() {
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
  const std::size_t pitch = std::size_t{3} * size_.width;
  Image image{size_, std::vector<u8>(pitch * size_.height)};
  glPixelStorei(GL_PACK_ALIGNMENT, 1);
  glReadPixels(0, 0, size_.width, size_.height, GL_RGB, GL_UNSIGNED_BYTE, image.rgb.data());
  // OpenGL returns the bottom row first.
  for (int row = 0; row < size_.height / 2; ++row) {
    u8* upper_row = &image.rgb[row * pitch];
    std::swap_ranges(upper_row, upper_row + pitch, &image.rgb[(size_.height - 1 - row) * pitch]);
  }
  return image;
}

}  // namespace lanewise::ui
