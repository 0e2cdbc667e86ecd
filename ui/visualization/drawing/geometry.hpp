#pragma once

#include <algorithm>

namespace lanewise::ui {

/// Lengths are in layout units: one unit is a pixel of a 1280x720 window.
struct Point {
  float x = 0;
  float y = 0;

  friend Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
  friend Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
  friend Point operator*(Point a, float factor) { return {a.x * factor, a.y * factor}; }
};

inline Point interpolate(Point from, Point to, float t) { return from + (to - from) * t; }

struct Rect {
  float x = 0;
  float y = 0;
  float w = 0;
  float h = 0;

  static Rect from_center(Point center, float width, float height) {
    return {center.x - width / 2, center.y - height / 2, width, height};
  }

  friend Rect operator*(Rect a, float factor) {
    return {a.x * factor, a.y * factor, a.w * factor, a.h * factor};
  }

  float get_right() const { return x + w; }
  float get_bottom() const { return y + h; }
  Point get_center() const { return {x + w / 2, y + h / 2}; }
  Point get_top_center() const { return {x + w / 2, y}; }
  Point get_bottom_center() const { return {x + w / 2, y + h}; }
  bool contains(Point p) const {
    return p.x >= x && p.x < get_right() && p.y >= y && p.y < get_bottom();
  }

  Rect inset(float dx, float dy) const { return {x + dx, y + dy, w - 2 * dx, h - 2 * dy}; }
  Rect inset(float d) const { return inset(d, d); }
  /// Part `index` of `count` equal parts.
  Rect get_column(float index, float count) const {
    return {x + w * index / count, y, w / count, h};
  }
  Rect get_row(float index, float count) const { return {x, y + h * index / count, w, h / count}; }

  /// Each `cut_*` removes a strip of `size` and the `gap` next to it, and returns the strip.
  Rect cut_top(float size, float gap = 0) {
    const Rect strip{x, y, w, size};
    y += size + gap;
    h -= size + gap;
    return strip;
  }
  Rect cut_bottom(float size, float gap = 0) {
    const Rect strip{x, get_bottom() - size, w, size};
    h -= size + gap;
    return strip;
  }
  Rect cut_left(float size, float gap = 0) {
    const Rect strip{x, y, size, h};
    x += size + gap;
    w -= size + gap;
    return strip;
  }
  Rect cut_right(float size, float gap = 0) {
    const Rect strip{get_right() - size, y, size, h};
    w -= size + gap;
    return strip;
  }
};

/// `area`, shrunk to at most `max_height` and centered vertically.
inline Rect limit_height(Rect area, float max_height) {
  return area.inset(0, std::max(0.0F, area.h - max_height) / 2);
}

/// A cubic Bezier curve, used as the path of an arrow.
struct BezierCurve {
  Point from, control_from, control_to, to;

  /// A curve with vertical tangents at both ends.
  static BezierCurve make_vertical(Point start, Point end) {
    const float middle = (start.y + end.y) / 2;
    return {start, {start.x, middle}, {end.x, middle}, end};
  }
  Point evaluate(float t) const {
    const float u = 1 - t;
    return from * (u * u * u) + control_from * (3 * u * u * t) + control_to * (3 * u * t * t) +
           to * (t * t * t);
  }
};

/// The progress, from 0 to 1, at time `t` of an animation from `start` to `end`, eased at both
/// ends.
inline float smoothstep(float t, float start, float end) {
  const float linear = std::clamp((t - start) / (end - start), 0.0F, 1.0F);
  return linear * linear * (3 - 2 * linear);
}

}  // namespace lanewise::ui
