#include <cmath>

#include <fmt/format.h>

#include "ui/desktop/views/tabs/tabs.hpp"
#include "ui/desktop/views/ui_context.hpp"
#include "ui/visualization/drawing/colormap.hpp"
#include "ui/visualization/model/step_caption.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

constexpr float kMinPitch = 8;
constexpr float kMaxPitch = 64;

/// Returns `grid.x` for a multi-row grid that fits the width. Otherwise returns the smallest power
/// of two, from 8, at which all blocks fit in `area`, limited by `kMinPitch`.
u64 choose_column_count(Dim3 grid, u64 block_count, Rect area) {
  const auto max_columns = static_cast<u64>(area.w / kMinPitch);
  if (grid.y > 1 && grid.x <= max_columns) return grid.x;
  u64 column_count = 8;
  while (column_count * 2 <= max_columns &&
         std::ceil(static_cast<float>(block_count) / column_count) * area.w / column_count >
             area.h) {
    column_count *= 2;
  }
  return column_count;
}

void draw_blocks_tab(const UiContext& ui, const Scene& scene, const RunSummary& summary,
                     Rect area) {
  const StepSnapshot& snapshot = scene.snapshot;
  const Launch& launch = snapshot.get_launch();
  const Theme& theme = ui.theme;
  ui.canvas.draw_text(area.cut_top(26), format_launch_dimensions(launch),
                      {theme.text, 18, FontStyle::Bold});
  const u64 block_count = std::min(launch.grid.count(), RunSummary::kMaxBlocks);
  ui.canvas.draw_fitted_text(
      area.cut_top(20, 6),
      block_count < launch.grid.count()
          ? fmt::format("The first {}; a breakpoint such as block == 200000 reaches the rest",
                        format_with_commas(block_count))
          : "Click a block to go to its first step. Blocks not yet started are smaller; a diamond "
            "is a finding",
      scene.get_caption_style(), 10);

  u64 min_instructions = ~u64{0};
  u64 max_instructions = 0;
  for (const RunSummary::BlockSummary& block : summary.blocks) {
    if (block.instruction_count != 0)
      min_instructions = std::min(min_instructions, block.instruction_count);
    max_instructions = std::max(max_instructions, block.instruction_count);
  }
  min_instructions = std::min(min_instructions, max_instructions);
  const Rect legend = area.cut_bottom(18, 8);
  if (min_instructions == max_instructions) {
    ui.canvas.draw_text(
        legend, "Each executes " + format_with_commas(max_instructions) + " warp instructions",
        scene.get_caption_style());
  } else {
    ui.draw_heat_legend(legend, "warp instructions", format_with_commas(min_instructions),
                        format_with_commas(max_instructions));
  }

  const u64 column_count = choose_column_count(launch.grid, block_count, area);
  const u64 row_count = (block_count + column_count - 1) / column_count;
  const float pitch =
      std::clamp(std::min(area.w / column_count, area.h / row_count), kMinPitch, kMaxPitch);
  const float scroll = ui.view.get_tab_scroll() =
      ui.update_scrollbar(area, ui.view.get_tab_scroll(), pitch * row_count);
  const auto get_block_box = [&](u64 block) {
    const u64 row = block / column_count;
    return Rect{area.x + pitch * (block % column_count), area.y + pitch * row - scroll, pitch,
                pitch}
        .inset(pitch > 20 ? 2 : 0.5F);
  };

  const Canvas::ClipScope clip(ui.canvas, area.inset(-3));
  ui.register_control("blocks", {area.x, area.y, pitch * column_count, pitch * row_count});
  std::optional<u64> hovered_block;
  for (u64 block = static_cast<u64>(scroll / pitch) * column_count; block < block_count; ++block) {
    const Rect box = get_block_box(block);
    if (box.y > area.get_bottom()) break;
    const RunSummary::BlockSummary block_summary =
        block < summary.blocks.size() ? summary.blocks[block] : RunSummary::BlockSummary{};
    const bool has_started =
        block_summary.first_step != 0 && block_summary.first_step <= snapshot.step;
    const float heat_level =
        max_instructions == min_instructions
            ? 0.5F
            : static_cast<float>(block_summary.instruction_count - min_instructions) /
                  static_cast<float>(max_instructions - min_instructions);
    const Color color =
        block_summary.instruction_count == 0 ? theme.raised_panel : sample_colormap(heat_level);
    ui.canvas.fill_rect(has_started ? box : box.inset(pitch * 0.14F), color, pitch > 30 ? 3 : 0);
    if (pitch > 34)
      ui.canvas.draw_fitted_text(
          box, fmt::to_string(block),
          {get_contrast_color(color), 13, FontStyle::Bold, TextAlign::Center}, 9);
    if (box.inset(-0.5F).contains(ui.canvas.get_mouse_position())) hovered_block = block;
  }
  if (snapshot.step > 0)
    ui.canvas.stroke_rect(get_block_box(snapshot.get_actor().block.value).inset(-2), theme.text, 3,
                          2.5F);
  for (const Finding& finding : summary.findings) {
    if (!is_fault(finding) || finding.locations.empty() || !finding.locations.back().thread)
      continue;
    const Rect box = get_block_box(finding.locations.back().thread->block.value);
    ui.draw_severity_icon(pitch > 20 ? Point{box.get_right() - 5, box.y + 5} : box.get_center(),
                          Severity::Error);
  }

  if (!hovered_block || !ui.canvas.is_hovered(area)) return;
  ui.canvas.stroke_rect(get_block_box(*hovered_block).inset(-1), theme.muted_text, 2, 1.5F);
  ui.controls.tooltip = capitalize(format_block(launch, BlockId{*hovered_block}));
  if (*hovered_block >= summary.blocks.size() || summary.blocks[*hovered_block].first_step == 0) {
    ui.controls.tooltip += summary.is_scan_complete ? " never starts" : " has not been reached yet";
    return;
  }
  const RunSummary::BlockSummary& block_summary = summary.blocks[*hovered_block];
  ui.controls.tooltip += fmt::format(": {} warp instructions, in steps {} to {}",
                                     format_with_commas(block_summary.instruction_count),
                                     format_with_commas(block_summary.first_step),
                                     format_with_commas(block_summary.last_step));
  if (ui.canvas.is_clicked(area)) ui.session.seek(block_summary.first_step);
}

}  // namespace

constexpr Tab kBlocksTab{"Blocks", "Pick a block of the grid", draw_blocks_tab};

}  // namespace lanewise::ui
