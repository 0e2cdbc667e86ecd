#include <fmt/format.h>

#include "ui/visualization/components/primitives.hpp"
#include "ui/visualization/components/shared_memory_map.hpp"
#include "ui/visualization/diagrams/diagrams.hpp"
#include "ui/visualization/model/async_copy_state.hpp"
#include "ui/visualization/model/step_caption.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

void draw_copy_tile(const Scene& scene, Rect box, const CopyTile& tile, CopyTileState state,
                    bool is_moving) {
  const Color color = state == CopyTileState::NotIssued   ? scene.theme.read
                      : state == CopyTileState::Completed ? scene.theme.write
                                                          : scene.theme.sync;
  scene.canvas.fill_rect(box, scene.theme.make_tint(color, is_moving ? 0.3F : 0.14F), 6);
  scene.canvas.stroke_rect(box, color, 6, is_moving ? 2 : 1);
  Rect content = box.inset(7, 3);
  if (content.h > 28) {
    std::string detail =
        fmt::format("{} B, line {}", format_with_commas(tile.size_bytes), tile.line);
    if (state == CopyTileState::Committed && tile.age != 0) {
      detail += tile.age <= 1 ? ", newest" : fmt::format(", {} newer", tile.age - 1);
    }
    scene.canvas.draw_fitted_text(content.cut_bottom(content.h / 2), detail,
                                  {scene.theme.muted_text, 12}, 9);
  }
  scene.canvas.draw_fitted_text(content, tile.short_destination_name,
                                {scene.theme.text, 13, FontStyle::CodeBold}, 8);
}

/// Draws the block's shared memory, hatching the ranges that pending copies have not yet written.
void draw_copy_destination(const Scene& scene, Rect area) {
  const StepSnapshot& snapshot = scene.snapshot;
  const BlockId block = snapshot.get_actor().block;
  const std::vector<SharedAddressRange> pending_before =
      get_pending_copy_ranges(snapshot.before, block);
  const std::vector<SharedAddressRange> pending_after =
      get_pending_copy_ranges(snapshot.after, block);
  if (pending_before.empty() && pending_after.empty()) return;
  scene.canvas.draw_text(
      area.cut_top(kCaptionHeight),
      "The block's shared memory: striped ranges are in flight, and must not be read",
      scene.get_caption_style());
  const SharedAddressAxis axis(snapshot.get_launch(), area);
  const auto get_range_rect = [&](const SharedAddressRange& range) {
    return axis.get_range_rect(area, range.start, range.end - range.start);
  };
  scene.canvas.fill_rect(area, scene.theme.raised_panel, 3);
  const bool shows_state_after = scene.time >= 0.6F;
  for (const SharedAddressRange& range :
       shows_state_after ? pending_before : std::vector<SharedAddressRange>()) {
    scene.canvas.fill_rect(get_range_rect(range), scene.theme.make_tint(scene.theme.write, 0.6F));
  }
  for (const SharedAddressRange& range : shows_state_after ? pending_after : pending_before) {
    draw_pending_copy_overlay(scene, get_range_rect(range));
  }
  for (u32 i = 0; i < snapshot.get_program().shared_variables.size(); ++i) {
    const NamedArray array = get_shared_array(snapshot.get_launch(), i);
    const Rect bar = axis.get_range_rect(area, array.start_address, array.size_bytes);
    scene.canvas.stroke_rect(bar, scene.theme.faint_text, 3);
    scene.canvas.draw_text(bar.inset(6, 0), array.get_name(),
                           {scene.theme.text, 13, FontStyle::CodeBold});
  }
}

void draw_async_copies(const Scene& scene, Rect area) {
  std::vector<CopyTile> tiles = get_copy_tiles(scene.snapshot);
  const auto& details = scene.snapshot.get_op().get_details<AsyncCopyDetails>();
  if (tiles.empty() && details.is_bulk()) return kLaneGroupsDiagram.draw(scene, area);
  const bool is_shared_to_global = details.source_space == ptx::Space::Shared &&
                                   scene.snapshot.get_op().space == ptx::Space::Global;
  area = limit_height(area, 330);
  draw_copy_destination(scene, area.cut_bottom(kCaptionHeight + 22, 6));

  const std::array<std::string_view, 4> state_names = {
      is_shared_to_global ? "shared memory" : "global memory", "issued", "committed, in flight",
      is_shared_to_global ? "completed in global" : "completed in shared"};
  const Rect header_row = area.cut_top(24);
  for (u32 i = 0; i < state_names.size(); ++i) {
    const Rect header = header_row.get_column(i, 4);
    scene.canvas.draw_fitted_text(header.inset(14, 0), state_names[i],
                                  {scene.theme.muted_text, 14, FontStyle::Bold, TextAlign::Center},
                                  10);
    scene.canvas.stroke_rect(area.get_column(i, 4).inset(3, 0), scene.theme.border, 8);
    if (i == 0) continue;
    const Point from{header.x - 9, header.get_center().y};
    const Point to{header.x + 9, header.get_center().y};
    scene.canvas.draw_arrow({from, from, from, to}, scene.theme.faint_text, 1.5F);
  }
  if (tiles.empty()) {
    const Rect message_box = Rect::from_center(area.get_center(), 300, 30);
    scene.canvas.fill_rect(message_box, scene.theme.panel);
    return scene.canvas.draw_text(message_box, "These lanes have no copy in flight",
                                  {scene.theme.muted_text, 16, FontStyle::Bold, TextAlign::Center});
  }

  area = area.inset(0, 4);
  const auto max_rows = static_cast<std::size_t>(std::max(1.0F, area.h / 22));
  if (tiles.size() > max_rows) {
    std::ranges::stable_partition(
        tiles, [](const CopyTile& tile) { return tile.state_before != tile.state_after; });
    scene.canvas.draw_text(area.cut_bottom(16),
                           fmt::format("and {} more", tiles.size() - max_rows + 1),
                           scene.get_caption_style(TextAlign::Center));
    tiles.resize(std::max<std::size_t>(max_rows - 1, 1));
  }
  const float pitch = std::min(54.0F, area.h / tiles.size());
  const float progress = smoothstep(scene.time, 0.1F, 0.8F);
  for (const CopyTile& tile : tiles) {
    const Rect row = area.cut_top(pitch);
    const auto get_tile_box = [&](float column) { return row.get_column(column, 4).inset(7, 2); };
    const auto from_column = static_cast<float>(tile.state_before);
    const auto to_column = static_cast<float>(tile.state_after);
    const Rect box = get_tile_box(from_column + (to_column - from_column) * progress);
    if (const Point start = get_tile_box(from_column).get_center(); box.x > start.x + 12) {
      scene.canvas.fill_circle(start, 4, scene.theme.muted_text);
      scene.canvas.draw_arrow({start, start, start, {box.x - 1, start.y}}, scene.theme.muted_text,
                              2);
    }
    draw_copy_tile(scene, box, tile, progress < 0.5F ? tile.state_before : tile.state_after,
                   tile.state_before != tile.state_after);
  }
}

}  // namespace

/// The progress of a warp's asynchronous copies, from issued to completed.
constexpr Diagram kAsyncCopyDiagram{
    .matches =
        [](const Scene& scene) {
          return scene.snapshot.get_category() == EventCategory::AsyncCopy;
        },
    .draw = draw_async_copies,
};

}  // namespace lanewise::ui
