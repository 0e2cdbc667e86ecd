#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "ui/visualization/drawing/canvas_backend.hpp"

namespace lanewise::ui {

/// Records every primitive. Each byte of text is half an em wide.
class RecordingBackend final : public CanvasBackend {
 public:
  struct DrawnText {
    std::string text;
    Rect bounds;
  };

  /// One entry per call, with its arguments.
  std::vector<std::string> commands;
  std::vector<DrawnText> texts;
  int clip_depth = 0;

  /// Returns the first text that contains `substring`, or null.
  const DrawnText* find_text(std::string_view substring) const {
    for (const DrawnText& drawn : texts) {
      if (drawn.text.contains(substring)) return &drawn;
    }
    return nullptr;
  }

  void fill_rect(Rect rect, Color color, float /*corner_radius*/) override {
    record_command("fill_rect", rect, color);
  }
  void stroke_rect(Rect rect, Color color, float /*corner_radius*/, float /*thickness*/) override {
    record_command("stroke_rect", rect, color);
  }
  void fill_circle(Point center, float radius, Color color) override {
    record_command("fill_circle", Rect::from_center(center, 2 * radius, 2 * radius), color);
  }
  void stroke_circle(Point center, float radius, Color color, float /*thickness*/) override {
    record_command("stroke_circle", Rect::from_center(center, 2 * radius, 2 * radius), color);
  }
  void fill_polygon(std::span<const Point> vertices, Color color) override {
    record_command("fill_polygon", get_diagonal(vertices), color);
  }
  void stroke_polyline(std::span<const Point> points, Color color, float /*thickness*/) override {
    record_command("stroke_polyline", get_diagonal(points), color);
  }
  void draw_text(Point top_left, std::string_view text, Font font, Color color) override {
    texts.push_back({std::string(text),
                     {top_left.x, top_left.y, text.size() * font.em_size / 2, font.em_size}});
    record_command(text, texts.back().bounds, color);
  }
  TextExtent measure_text(std::string_view text, Font font, float max_width) override {
    const float byte_width = font.em_size / 2;
    const auto byte_count =
        static_cast<std::size_t>(std::min<float>(text.size(), max_width / byte_width));
    return {byte_count, byte_count * byte_width};
  }
  float get_text_height(Font font) override { return font.em_size; }
  void push_clip(Rect /*rect*/) override { ++clip_depth; }
  void pop_clip() override { --clip_depth; }

 private:
  /// The rectangle from the first point to the last.
  static Rect get_diagonal(std::span<const Point> points) {
    const Point size = points.back() - points.front();
    return {points.front().x, points.front().y, size.x, size.y};
  }
  void record_command(std::string_view name, Rect rect, Color color) {
    commands.push_back(fmt::format("{} {} {} {} {} #{:06x} {}", name, rect.x, rect.y, rect.w,
                                   rect.h, color.rgb, color.alpha));
  }
};

}  // namespace lanewise::ui
