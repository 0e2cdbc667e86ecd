#pragma once

#include "ui/visualization/components/scene.hpp"

namespace lanewise::ui {

/// Draws the name of the step's event or fault, its source line and its block.
void draw_step_title(const Scene& scene, Rect row);

}  // namespace lanewise::ui
