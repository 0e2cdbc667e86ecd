#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "ui/visualization/drawing/geometry.hpp"
#include "ui/visualization/drawing/theme.hpp"

namespace lanewise::ui {

enum class FontStyle : u8 { Regular, Bold, Code, CodeBold };

struct Font {
  FontStyle style = FontStyle::Regular;
  float em_size = 14;
};

/// A prefix of a string, as it would be drawn.
struct TextExtent {
  std::size_t byte_count = 0;
  float width = 0;
};

/// The primitives that a `Canvas` draws with: all that a platform must implement to show diagrams
/// and slides. Every length is in pixels, y grows downward, and text is one line of UTF-8.
class CanvasBackend {
 public:
  virtual ~CanvasBackend() = default;

  virtual void fill_rect(Rect rect, Color color, float corner_radius) = 0;
  virtual void stroke_rect(Rect rect, Color color, float corner_radius, float thickness) = 0;
  virtual void fill_circle(Point center, float radius, Color color) = 0;
  virtual void stroke_circle(Point center, float radius, Color color, float thickness) = 0;
  /// `vertices` form a convex polygon, in clockwise order.
  virtual void fill_polygon(std::span<const Point> vertices, Color color) = 0;
  virtual void stroke_polyline(std::span<const Point> points, Color color, float thickness) = 0;

  virtual void draw_text(Point top_left, std::string_view text, Font font, Color color) = 0;
  /// Measures the longest prefix of `text`, in complete characters, that fits in `max_width`.
  virtual TextExtent measure_text(std::string_view text, Font font, float max_width) = 0;
  /// The font's ascent plus its descent.
  virtual float get_text_height(Font font) = 0;

  /// Clips drawing to the intersection of `rect` and the current clip, until the matching
  /// `pop_clip`.
  virtual void push_clip(Rect rect) = 0;
  virtual void pop_clip() = 0;
};

}  // namespace lanewise::ui
