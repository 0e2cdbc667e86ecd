#pragma once

#include <array>

#include "support/integer_types.hpp"

namespace lanewise::ui {

struct Color {
  /// 0xRRGGBB.
  u32 rgb = 0;
  float alpha = 1;

  Color scale_alpha(float factor) const { return {rgb, alpha * factor}; }
};

Color mix_colors(Color from, Color to, float t);

/// Each color has the same meaning in every view. The hues follow the Okabe-Ito palette for
/// color-blind viewers, and a letter, word or shape always carries the same information.
struct Theme {
  Color background, panel, raised_panel, border;
  Color text, muted_text, faint_text;
  /// Text on a fill of any of the accent colors below.
  Color text_on_accent;

  Color read, write, sync, error, success;
  /// The colors of a warp's lane groups, starting with group A.
  std::array<Color, 4> group_colors;

  Color get_group_color(std::size_t index) const {
    return group_colors[index % group_colors.size()];
  }
  /// A low-contrast fill on which normal text stays readable.
  Color make_tint(Color color, float strength = 0.18F) const {
    return mix_colors(panel, color, strength);
  }

  static const Theme& get_dark();
  static const Theme& get_light();
};

}  // namespace lanewise::ui
