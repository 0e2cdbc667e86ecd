#include "ui/visualization/drawing/colormap.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace lanewise::ui {

namespace {

constexpr std::size_t kColormapSize = 1024;

std::array<Color, kColormapSize> make_viridis_table() {
  // Evenly spaced samples of Viridis.
  constexpr auto kStops = std::to_array<Color>({{0x440154},
                                                {0x482475},
                                                {0x414487},
                                                {0x355F8D},
                                                {0x2A788E},
                                                {0x21918C},
                                                {0x22A884},
                                                {0x44BF70},
                                                {0x7AD151},
                                                {0xBDDF26},
                                                {0xFDE725}});
  std::array<Color, kColormapSize> table;
  for (std::size_t i = 0; i < table.size(); ++i) {
    const float position = i * (kStops.size() - 1.0F) / (table.size() - 1);
    const std::size_t stop_index = std::min(static_cast<std::size_t>(position), kStops.size() - 2);
    table[i] = mix_colors(kStops[stop_index], kStops[stop_index + 1], position - stop_index);
  }
  return table;
}

}  // namespace

Color sample_colormap(float fraction) {
  // A heat map samples thousands of cells per frame.
  static const std::array<Color, kColormapSize> kTable = make_viridis_table();
  // A NaN fails the comparison, and gets the first color.
  const float clamped = fraction > 0 ? std::min(fraction, 1.0F) : 0;
  return kTable[std::lround(clamped * (kColormapSize - 1))];
}

Color get_contrast_color(Color background) {
  const u32 luma =
      3 * (background.rgb >> 16U) + 6 * ((background.rgb >> 8U) & 0xFFU) + (background.rgb & 0xFFU);
  return luma > 1200 ? Theme::get_light().text : Theme::get_dark().text;
}

}  // namespace lanewise::ui
