#pragma once

#include <array>

#include "ui/visualization/drawing/canvas_backend.hpp"
#include "ui/visualization/drawing/mouse_state.hpp"

struct ImDrawList;
struct ImFont;

namespace lanewise::ui {

u32 to_imgui_color(Color color);
/// The mouse input of the current ImGui frame.
MouseState read_mouse_state();

/// Draws into the background draw list of the current ImGui context.
class ImGuiBackend final : public CanvasBackend {
 public:
  /// Adds the fonts to the current context. Throws InputError if a font file is missing.
  void load_fonts();
  /// Call after `ImGui::NewFrame`, before drawing.
  void begin_frame();
  /// Sets the font of ImGui's own widgets, until `ImGui::PopFont`.
  void push_font(Font font);

  void fill_rect(Rect rect, Color color, float corner_radius) override;
  void stroke_rect(Rect rect, Color color, float corner_radius, float thickness) override;
  void fill_circle(Point center, float radius, Color color) override;
  void stroke_circle(Point center, float radius, Color color, float thickness) override;
  void fill_polygon(std::span<const Point> vertices, Color color) override;
  void stroke_polyline(std::span<const Point> points, Color color, float thickness) override;
  void draw_text(Point top_left, std::string_view text, Font font, Color color) override;
  TextExtent measure_text(std::string_view text, Font font, float max_width) override;
  float get_text_height(Font font) override;
  void push_clip(Rect rect) override;
  void pop_clip() override;

 private:
  ImFont* get_imgui_font(Font font) const { return fonts_[static_cast<std::size_t>(font.style)]; }

  /// Indexed by `FontStyle`.
  std::array<ImFont*, 4> fonts_{};
  ImDrawList* draw_list_ = nullptr;
};

}  // namespace lanewise::ui
