#include "ui/visualization/diagrams/diagrams.hpp"

#include <array>

namespace lanewise::ui {

const Diagram* find_diagram(const Scene& scene) {
  static constexpr std::array kDiagrams = {
#define LANEWISE_DIAGRAM(name) &(name),
#include "ui/visualization/diagrams/diagrams.def"
#undef LANEWISE_DIAGRAM
  };
  for (const Diagram* diagram : kDiagrams) {
    if (diagram->matches(scene)) return diagram;
  }
  return nullptr;
}

void draw_diagram(const Scene& scene, Rect area) {
  const Diagram* diagram = find_diagram(scene);
  if (diagram == nullptr) return;
  if (scene.zoom == LaneZoom{}) return diagram->draw(scene, area);
  constexpr Point kMinAreaSize{500, 215};
  const float magnification =
      std::clamp(std::min(area.w / kMinAreaSize.x, area.h / kMinAreaSize.y), 1.0F, 1.8F);
  Canvas magnified_canvas = scene.canvas.make_scaled(magnification);
  diagram->draw(scene.copy_with_canvas(magnified_canvas), area * (1 / magnification));
}

}  // namespace lanewise::ui
