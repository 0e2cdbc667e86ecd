#pragma once

#include <string>
#include <vector>

#include "support/integer_types.hpp"

namespace lanewise::ui {

struct PixelSize {
  int width = 1280;
  int height = 720;
};

/// The smallest window, and the smallest image, that the layout supports.
inline constexpr PixelSize kMinWindowSize{640, 360};

struct Image {
  PixelSize size;
  /// Three bytes per pixel, top row first.
  std::vector<u8> rgb;

  std::string encode_png() const;
};

}  // namespace lanewise::ui
