#include "ui/visualization/drawing/theme.hpp"

#include <cmath>

namespace lanewise::ui {

Color mix_colors(Color from, Color to, float t) {
  Color mixed{0, std::lerp(from.alpha, to.alpha, t)};
  for (const u32 shift : {0U, 8U, 16U}) {
    const auto get_channel = [&](Color c) { return static_cast<float>((c.rgb >> shift) & 0xFFU); };
    mixed.rgb |= static_cast<u32>(std::lround(std::lerp(get_channel(from), get_channel(to), t)))
                 << shift;
  }
  return mixed;
}

const Theme& Theme::get_dark() {
  static constexpr Theme kDark{
      .background = {0x0D1017},
      .panel = {0x161B25},
      .raised_panel = {0x222938},
      .border = {0x323B4F},
      .text = {0xEDF0F6},
      .muted_text = {0xA3AEC2},
      .faint_text = {0x6F7B92},
      .text_on_accent = {0x0D1017},
      .read = {0x5CB8F0},
      .write = {0xF2A53A},
      .sync = {0xEFE35C},
      .error = {0xFF6B57},
      .success = {0x7FD88A},
      .group_colors = {{{0x3FD0B4}, {0xB99CFF}, {0xF09BC8}, {0xC9CFDA}}},
  };
  return kDark;
}

const Theme& Theme::get_light() {
  static constexpr Theme kLight{
      .background = {0xE9ECF2},
      .panel = {0xFFFFFF},
      .raised_panel = {0xEEF1F6},
      .border = {0xCBD2DE},
      .text = {0x161B25},
      .muted_text = {0x4D586C},
      .faint_text = {0x7A8598},
      .text_on_accent = {0xFFFFFF},
      .read = {0x0069AD},
      .write = {0xC25A00},
      .sync = {0x8F7E00},
      .error = {0xC92A1B},
      .success = {0x24762F},
      .group_colors = {{{0x00806B}, {0x6C45D0}, {0xB03C7C}, {0x4A5568}}},
  };
  return kLight;
}

}  // namespace lanewise::ui
