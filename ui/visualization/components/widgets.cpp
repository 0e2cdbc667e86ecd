#include "ui/visualization/components/widgets.hpp"

#include <utility>

#include "ui/visualization/drawing/colormap.hpp"

namespace lanewise::ui {

bool Widgets::register_control(std::string name, Rect rect) const {
  controls.rects[std::move(name)] = rect;
  return canvas.is_clicked(rect);
}

bool Widgets::draw_button(std::string name, Rect rect, bool is_selected) const {
  canvas.fill_rect(rect,
                   is_selected               ? theme.text
                   : canvas.is_hovered(rect) ? theme.border
                                             : theme.raised_panel,
                   6);
  return register_control(std::move(name), rect);
}

bool Widgets::draw_text_button(std::string name, Rect rect, std::string_view label,
                               bool is_selected) const {
  const bool was_clicked = draw_button(std::move(name), rect, is_selected);
  canvas.draw_text(rect.inset(4, 0), label,
                   {is_selected ? theme.panel : theme.text, rect.h < 26 ? 12.5F : 14,
                    FontStyle::Bold, TextAlign::Center});
  return was_clicked;
}

Rect Widgets::get_tool_button_rect(Rect row, TextAlign side, std::string_view label) const {
  const float width =
      canvas.measure_text_width(label, {{}, row.h < 26 ? 12.5F : 14, FontStyle::Bold}) + 18;
  return side == TextAlign::Left ? row.cut_left(width) : row.cut_right(width);
}

bool Widgets::draw_tool_button(Rect& row, TextAlign side, std::string_view label,
                               std::string_view tooltip, bool is_selected) const {
  const Rect rect = get_tool_button_rect(row, side, label);
  side == TextAlign::Left ? row.cut_left(rect.w, 3) : row.cut_right(rect.w, 3);
  set_tooltip(rect, tooltip);
  return draw_text_button(std::string(label), rect, label, is_selected);
}

void Widgets::set_tooltip(Rect rect, std::string_view text) const {
  if (canvas.is_hovered(rect)) controls.tooltip = text;
}

void Widgets::draw_placeholder(Rect area, std::string_view text) const {
  area = Rect::from_center(area.get_center(), std::min(area.w, 460.0F), 96);
  canvas.draw_paragraph(area, text, {theme.muted_text, 17, FontStyle::Regular, TextAlign::Center});
}

Rect Widgets::draw_panel(Rect rect) const {
  canvas.fill_rect(rect, theme.panel, 10);
  return rect.inset(12, 9);
}

void Widgets::draw_heading(Rect row, std::string_view text) const {
  canvas.draw_text(row, text, {theme.muted_text, 14, FontStyle::Bold});
}

Color Widgets::get_color(StatusLevel level) const {
  if (level == StatusLevel::Info) return theme.muted_text;
  return level == StatusLevel::Success ? theme.success : theme.error;
}

void Widgets::draw_status_icon(Point center, StatusLevel level) const {
  const auto draw_stroke = [&](Point from, Point to) {
    canvas.draw_line(center + from, center + to, get_color(level), 2.2F);
  };
  if (level == StatusLevel::Success) {
    draw_stroke({-5.5F, 0}, {-1, 4.5F});
    draw_stroke({-2, 4.5F}, {6, -4.5F});
  } else if (level == StatusLevel::Error) {
    draw_stroke({-4.5F, -4.5F}, {4.5F, 4.5F});
    draw_stroke({-4.5F, 4.5F}, {4.5F, -4.5F});
  } else {
    draw_stroke({-4.5F, 0}, {4.5F, 0});
  }
}

void Widgets::draw_severity_icon(Point center, sim::Severity severity) const {
  const auto make_vertex = [&](float x, float y) { return center + Point{x, y}; };
  switch (severity) {
    case sim::Severity::Error:
      return canvas.fill_polygon(
          {make_vertex(0, -7), make_vertex(7, 0), make_vertex(0, 7), make_vertex(-7, 0)},
          theme.error);
    case sim::Severity::Warning:
      return canvas.fill_polygon({make_vertex(0, -6), make_vertex(7, 6), make_vertex(-7, 6)},
                                 theme.error);
    case sim::Severity::Note: return canvas.stroke_circle(center, 4.5F, theme.muted_text, 2);
  }
}

void Widgets::draw_breakpoint_icon(Point center, bool has_condition) const {
  canvas.fill_circle(center, 4.5F, theme.text);
  if (has_condition) canvas.fill_circle(center, 2.2F, theme.panel);
}

void Widgets::draw_heat_legend(Rect row, std::string_view title, std::string_view min_label,
                               std::string_view max_label) const {
  constexpr int kShadeCount = 24;
  const TextStyle style{theme.muted_text, 12.5F};
  for (const std::string_view text : {title, min_label})
    canvas.draw_text(row.cut_left(canvas.measure_text_width(text, style), 8), text, style);
  const Rect bar = row.cut_left(96, 8).inset(0, 4);
  for (int i = 0; i < kShadeCount; ++i)
    canvas.fill_rect(bar.get_column(i, kShadeCount), sample_colormap(i / (kShadeCount - 1.0F)));
  canvas.draw_text(row, max_label, style);
}

double Widgets::update_scrollbar(Rect area, double position, double content_height,
                                 float wheel_step) const {
  const double max_position = content_height - area.h;
  if (max_position <= 1) return 0;
  const float thumb_height = std::max(20.0F, static_cast<float>(area.h * area.h / content_height));
  const Rect track{area.get_right() + 1, area.y, 11, area.h};
  position -= canvas.get_wheel_delta(area) * wheel_step;
  if (canvas.is_dragged(track))
    position = (canvas.get_mouse_position().y - area.y - thumb_height / 2) /
               (area.h - thumb_height) * max_position;
  position = std::clamp(position, 0.0, max_position);
  canvas.fill_rect(
      {track.x + 3, area.y + static_cast<float>(position / max_position) * (area.h - thumb_height),
       4, thumb_height},
      canvas.is_hovered(track) ? theme.muted_text : theme.border, 2);
  return position;
}

}  // namespace lanewise::ui
