#pragma once

#include "ui/visualization/components/scene.hpp"

namespace lanewise::ui {

/// A drawing of one class of step or finding. diagrams.def lists them all.
struct Diagram {
  bool (*matches)(const Scene& scene);
  void (*draw)(const Scene& scene, Rect area);
};

#define LANEWISE_DIAGRAM(name) extern const Diagram name;
#include "ui/visualization/diagrams/diagrams.def"
#undef LANEWISE_DIAGRAM

/// Returns the diagram for the scene's finding or step. The launch and the end of the run have
/// none.
const Diagram* find_diagram(const Scene& scene);
/// Draws the diagram that `find_diagram` returns, if any, magnified if the scene is zoomed.
void draw_diagram(const Scene& scene, Rect area);

}  // namespace lanewise::ui
