#include "ui/visualization/drawing/canvas.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <string>

namespace lanewise::ui {

namespace {

constexpr std::string_view kEllipsis = "…";

float get_length(Point vector) { return std::hypot(vector.x, vector.y); }

Rect intersect_rects(Rect first, Rect second) {
  const float x = std::max(first.x, second.x);
  const float y = std::max(first.y, second.y);
  return {x, y, std::min(first.get_right(), second.get_right()) - x,
          std::min(first.get_bottom(), second.get_bottom()) - y};
}

}  // namespace

Point Canvas::snap_to_pixels(Point point) const {
  return {std::round(point.x * scale_), std::round(point.y * scale_)};
}

Rect Canvas::snap_to_pixels(Rect rect) const {
  const Point top_left = snap_to_pixels(Point{rect.x, rect.y});
  const Point size = snap_to_pixels(Point{rect.get_right(), rect.get_bottom()}) - top_left;
  return {top_left.x, top_left.y, size.x, size.y};
}

void Canvas::fill_rect(Rect rect, Color color, float corner_radius) {
  if (rect.w <= 0 || rect.h <= 0) return;
  const Rect pixels = snap_to_pixels(rect);
  backend_.fill_rect({pixels.x, pixels.y, std::max(pixels.w, 1.0F), std::max(pixels.h, 1.0F)},
                     color, corner_radius * scale_);
}

void Canvas::stroke_rect(Rect rect, Color color, float corner_radius, float thickness) {
  backend_.stroke_rect(snap_to_pixels(rect), color, corner_radius * scale_, thickness * scale_);
}

void Canvas::draw_line(Point from, Point to, Color color, float thickness) {
  backend_.stroke_polyline(std::array{from * scale_, to * scale_}, color, thickness * scale_);
}

void Canvas::draw_dashed_line(Point from, Point to, Color color, float thickness) {
  const int dash_count = std::max(1, static_cast<int>(get_length(to - from) / 9));
  for (int i = 0; i < dash_count; ++i) {
    draw_line(interpolate(from, to, (i + 0.0F) / dash_count),
              interpolate(from, to, (i + 0.55F) / dash_count), color, thickness);
  }
}

void Canvas::fill_circle(Point center, float radius, Color color) {
  backend_.fill_circle(center * scale_, radius * scale_, color);
}

void Canvas::stroke_circle(Point center, float radius, Color color, float thickness) {
  backend_.stroke_circle(center * scale_, radius * scale_, color, thickness * scale_);
}

void Canvas::fill_polygon(std::initializer_list<Point> vertices, Color color) {
  std::vector<Point> pixels(vertices);
  for (Point& pixel : pixels) pixel = pixel * scale_;
  backend_.fill_polygon(pixels, color);
}

void Canvas::draw_curve(const BezierCurve& path, Color color, float thickness, float t) {
  if (t <= 0) return;
  constexpr int kSegmentCount = 28;
  std::array<Point, kSegmentCount + 1> points;
  for (int i = 0; i <= kSegmentCount; ++i)
    points[i] = path.evaluate(t * i / kSegmentCount) * scale_;
  backend_.stroke_polyline(points, color, thickness * scale_);
}

void Canvas::draw_arrow(const BezierCurve& path, Color color, float thickness, float t) {
  constexpr float kTangentStep = 0.02F;
  if (t <= kTangentStep) return;
  draw_curve(path, color, thickness, t - kTangentStep);
  const Point tip = path.evaluate(t);
  const Point tangent = tip - path.evaluate(t - kTangentStep);
  const Point along = tangent * ((4 + 2 * thickness) / std::max(get_length(tangent), 1e-3F));
  const Point across{-along.y / 2, along.x / 2};
  fill_polygon({tip, tip - along + across, tip - along - across}, color);
}

float Canvas::measure_text_width(std::string_view text, const TextStyle& style) const {
  if (text.empty()) return 0;
  return backend_.measure_text(text, get_font(style), std::numeric_limits<float>::max()).width /
         scale_;
}

void Canvas::draw_text(Rect rect, std::string_view text, const TextStyle& style) {
  if (text.empty() || rect.w <= 0) return;
  const Font font = get_font(style);
  float width = measure_text_width(text, style);
  std::string truncated;
  if (width > rect.w + 1) {
    const float max_width = std::max(0.0F, rect.w - measure_text_width(kEllipsis, style));
    truncated = text.substr(0, backend_.measure_text(text, font, max_width * scale_).byte_count);
    text = truncated.append(kEllipsis);
    width = measure_text_width(text, style);
  }
  const float free_width = style.align == TextAlign::Left ? 0 : rect.w - width;
  const Point top_left{rect.x + (style.align == TextAlign::Center ? free_width / 2 : free_width),
                       rect.get_center().y - backend_.get_text_height(font) / scale_ / 2};
  backend_.draw_text(snap_to_pixels(top_left), text, font, style.color);
}

void Canvas::draw_fitted_text(Rect rect, std::string_view text, TextStyle style, float min_size) {
  while (style.size > min_size && measure_text_width(text, style) > rect.w) style.size -= 0.5F;
  draw_text(rect, text, style);
}

void Canvas::draw_code(Rect rect, std::string_view text, std::size_t comment_offset,
                       const TextStyle& style, Color comment_color) {
  const std::string_view code = text.substr(0, comment_offset);
  draw_text(rect, code, style);
  rect.cut_left(measure_text_width(code, style));
  draw_text(rect, text.substr(code.size()), {comment_color, style.size, FontStyle::Code});
}

std::vector<std::string_view> Canvas::wrap_text(std::string_view text, float width,
                                                const TextStyle& style) const {
  const float max_width = std::max(width, 2 * style.size) * scale_;
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::string_view paragraph = text.substr(0, text.find('\n'));
    std::size_t length = 0;
    if (!paragraph.empty()) {
      length = std::max<std::size_t>(
          backend_.measure_text(paragraph, get_font(style), max_width).byte_count, 1);
    }
    if (const std::size_t space = paragraph.rfind(' ', length);
        length < paragraph.size() && space != std::string_view::npos && space > 0) {
      length = space;
    }
    lines.push_back(paragraph.substr(0, length));
    text.remove_prefix(length);
    if (text.starts_with(' ') || text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

float Canvas::measure_paragraph_height(std::string_view text, float width,
                                       const TextStyle& style) const {
  return wrap_text(text, width, style).size() * style.get_line_height();
}

TextStyle Canvas::fit_paragraphs(std::initializer_list<std::string_view> paragraphs, Rect area,
                                 TextStyle style, FontFit fit) const {
  for (; style.size > fit.min_size; style.size -= fit.size_step) {
    float height = 0;
    for (const std::string_view text : paragraphs)
      height += measure_paragraph_height(text, area.w, style);
    if (height <= area.h) break;
  }
  return style;
}

void Canvas::draw_paragraph(Rect& area, std::string_view text, const TextStyle& style, float gap) {
  const std::vector<std::string_view> lines = wrap_text(text, area.w, style);
  for (std::size_t i = 0; i < lines.size() && area.h + 1 >= style.get_line_height(); ++i) {
    const Rect row = area.cut_top(style.get_line_height());
    const bool is_truncated = i + 1 < lines.size() && area.h + 1 < style.get_line_height();
    draw_text(row, std::string(lines[i]).append(is_truncated ? kEllipsis : ""), style);
  }
  if (!lines.empty()) area.cut_top(gap);
}

void Canvas::draw_centered_paragraph(Rect area, std::string_view text, const TextStyle& style) {
  area.cut_top(std::max(0.0F, area.h - measure_paragraph_height(text, area.w, style)) / 2);
  draw_paragraph(area, text, style);
}

Canvas::ClipScope::ClipScope(Canvas& canvas, Rect rect)
    : canvas_(canvas), previous_clip_(canvas.clip_) {
  const Rect pixels = canvas.snap_to_pixels(rect);
  canvas.backend_.push_clip(pixels);
  canvas.clip_ = previous_clip_ ? intersect_rects(*previous_clip_, pixels) : pixels;
}

Canvas::ClipScope::~ClipScope() {
  canvas_.backend_.pop_clip();
  canvas_.clip_ = previous_clip_;
}

Point Canvas::get_mouse_position() const { return to_layout_units(mouse_.position); }

bool Canvas::is_hovered(Rect rect) const {
  return is_mouse_enabled_ && rect.contains(get_mouse_position()) &&
         (!clip_ || clip_->contains(mouse_.position));
}

bool Canvas::is_clicked(Rect rect) const { return mouse_.is_clicked && is_hovered(rect); }

bool Canvas::is_double_clicked(Rect rect) const {
  return mouse_.is_double_clicked && is_hovered(rect);
}

bool Canvas::is_right_clicked(Rect rect) const {
  return mouse_.is_right_clicked && is_hovered(rect);
}

Point Canvas::get_drag_start() const {
  return to_layout_units(mouse_.drag_start.value_or(mouse_.position));
}

bool Canvas::is_dragged(Rect rect) const {
  return is_mouse_enabled_ && mouse_.drag_start && rect.contains(get_drag_start());
}

float Canvas::get_wheel_delta(Rect rect) const { return is_hovered(rect) ? mouse_.wheel_delta : 0; }

}  // namespace lanewise::ui
