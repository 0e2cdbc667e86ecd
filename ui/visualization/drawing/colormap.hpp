#pragma once

#include "ui/visualization/drawing/theme.hpp"

namespace lanewise::ui {

/// Maps `fraction`, from 0 to 1, to the Viridis colormap, whose lightness increases monotonically,
/// so it is also readable with color blindness.
Color sample_colormap(float fraction);
/// Returns a text color that is readable on `background`.
Color get_contrast_color(Color background);

}  // namespace lanewise::ui
