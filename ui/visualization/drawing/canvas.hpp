#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "ui/visualization/drawing/canvas_backend.hpp"
#include "ui/visualization/drawing/mouse_state.hpp"

namespace lanewise::ui {

enum class TextAlign : u8 { Left, Center, Right };

struct TextStyle {
  Color color;
  /// The em size.
  float size = 14;
  FontStyle font = FontStyle::Regular;
  TextAlign align = TextAlign::Left;

  float get_line_height() const { return size * 1.32F; }
};

/// The range of font sizes that is tried to fit text.
struct FontFit {
  float min_size = 12;
  float size_step = 0.5F;
};

/// Immediate-mode drawing and mouse hit testing in resolution-independent layout units.
class Canvas {
 public:
  /// `scale` is the number of pixels per layout unit.
  Canvas(CanvasBackend& backend, float scale, const MouseState& mouse = {})
      : backend_(backend), scale_(scale), mouse_(mouse) {}

  /// Returns a canvas on the same back end whose layout unit is `factor` times as long.
  Canvas make_scaled(float factor) const {
    Canvas scaled = *this;
    scaled.scale_ *= factor;
    return scaled;
  }

  void fill_rect(Rect rect, Color color, float corner_radius = 0);
  void stroke_rect(Rect rect, Color color, float corner_radius = 0, float thickness = 1);
  void draw_line(Point from, Point to, Color color, float thickness = 1);
  void draw_dashed_line(Point from, Point to, Color color, float thickness = 1);
  void fill_circle(Point center, float radius, Color color);
  void stroke_circle(Point center, float radius, Color color, float thickness = 1);
  /// `vertices` must form a convex polygon, in clockwise order.
  void fill_polygon(std::initializer_list<Point> vertices, Color color);
  /// Draws `path` from its start up to parameter `t`.
  void draw_curve(const BezierCurve& path, Color color, float thickness, float t = 1);
  void draw_arrow(const BezierCurve& path, Color color, float thickness, float t = 1);

  float measure_text_width(std::string_view text, const TextStyle& style) const;
  /// Draws one line, centered vertically, and truncated with an ellipsis if it is too long.
  void draw_text(Rect rect, std::string_view text, const TextStyle& style);
  /// Like `draw_text`, but first reduces the font size, down to `min_size`.
  void draw_fitted_text(Rect rect, std::string_view text, TextStyle style, float min_size);
  /// Draws a line of source code, of which the part from `comment_offset` on has `comment_color`.
  void draw_code(Rect rect, std::string_view text, std::size_t comment_offset,
                 const TextStyle& style, Color comment_color);

  std::vector<std::string_view> wrap_text(std::string_view text, float width,
                                          const TextStyle& style) const;
  float measure_paragraph_height(std::string_view text, float width, const TextStyle& style) const;
  /// Returns `style` with its size reduced until `paragraphs` together fit in `area`.
  TextStyle fit_paragraphs(std::initializer_list<std::string_view> paragraphs, Rect area,
                           TextStyle style, FontFit fit) const;
  /// Draws wrapped text at the top of `area`, and removes the used height from `area`. Text that
  /// does not fit is elided.
  void draw_paragraph(Rect& area, std::string_view text, const TextStyle& style, float gap = 0);
  /// Like `draw_paragraph`, but centered vertically in `area`.
  void draw_centered_paragraph(Rect area, std::string_view text, const TextStyle& style);

  /// Clips drawing and mouse hit testing to a rectangle for its lifetime.
  class ClipScope {
   public:
    ClipScope(Canvas& canvas, Rect rect);
    ~ClipScope();
    ClipScope(const ClipScope&) = delete;
    ClipScope& operator=(const ClipScope&) = delete;

   private:
    Canvas& canvas_;
    std::optional<Rect> previous_clip_;
  };

  /// Pixels per layout unit.
  float get_scale() const { return scale_; }
  /// Converts to pixels, rounded so that edges stay sharp.
  Point snap_to_pixels(Point point) const;
  Rect snap_to_pixels(Rect rect) const;
  Font get_font(const TextStyle& style) const { return {style.font, style.size * scale_}; }

  /// The mouse is disabled while drawing the content under a menu or dialog.
  void set_mouse_enabled(bool is_enabled) { is_mouse_enabled_ = is_enabled; }
  Point get_mouse_position() const;
  bool is_hovered(Rect rect) const;
  bool is_clicked(Rect rect) const;
  bool is_double_clicked(Rect rect) const;
  bool is_right_clicked(Rect rect) const;
  /// Whether Shift or Ctrl is held.
  bool is_multi_select_down() const { return mouse_.is_multi_select_down; }
  /// Equals the mouse position if the left button is not held.
  Point get_drag_start() const;
  /// Whether the left button was pressed inside `rect` and is still held.
  bool is_dragged(Rect rect) const;
  /// Mouse wheel notches over `rect`; positive is up.
  float get_wheel_delta(Rect rect) const;

 private:
  Point to_layout_units(Point pixel) const { return {pixel.x / scale_, pixel.y / scale_}; }

  CanvasBackend& backend_;
  float scale_;
  MouseState mouse_;
  /// In pixels. It mirrors the back end's clip, for hit testing.
  std::optional<Rect> clip_;
  bool is_mouse_enabled_ = true;
};

}  // namespace lanewise::ui
