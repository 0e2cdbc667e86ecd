#include <fmt/format.h>

#include "ui/visualization/components/primitives.hpp"
#include "ui/visualization/diagrams/diagrams.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

void draw_instruction(const Scene& scene, Rect area) {
  const Color color = scene.get_actor_color();
  scene.canvas.draw_fitted_text(area.cut_top(30, 2), scene.snapshot.get_ptx_text(),
                                {scene.theme.text, 15, FontStyle::CodeBold}, 11);
  draw_lanes(scene, area.cut_top(kLaneHeight, 4), scene.snapshot.get_actor().lanes, color);

  const auto get_operand_height = [&](const OperandView& operand) {
    return kCaptionHeight + compute_values_height(scene, operand.values, area.w);
  };
  std::vector<OperandView> operands = list_operands(scene.snapshot);
  float remaining_height = 0;
  for (const OperandView& operand : operands) remaining_height += get_operand_height(operand);
  for (const OperandView& operand : operands) {
    // Skip leading operands until the others fit: results come last and matter most.
    if (remaining_height > area.h) {
      remaining_height -= get_operand_height(operand);
      continue;
    }
    remaining_height -= get_operand_height(operand);
    Rect row = area.cut_top(get_operand_height(operand));
    scene.canvas.draw_text(
        row.cut_top(kCaptionHeight),
        fmt::format("{} {}", operand.name, operand.is_written ? "becomes" : "is"),
        scene.get_caption_style());
    draw_lane_values(scene, row, operand.values,
                     operand.is_written ? color : scene.theme.faint_text,
                     operand.is_written ? smoothstep(scene.time, 0, 0.3F) : 1);
  }
}

}  // namespace

/// An instruction's operands and result in each lane.
constexpr Diagram kInstructionDiagram{
    .matches =
        [](const Scene& scene) { return scene.snapshot.get_category() == EventCategory::Compute; },
    .draw = draw_instruction,
};

}  // namespace lanewise::ui
