#include <bit>

#include <fmt/format.h>

#include "ui/visualization/components/primitives.hpp"
#include "ui/visualization/diagrams/diagrams.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

/// A warp has the same position within each of the three zones, so it only moves horizontally.
Rect get_warp_box(Rect zone, u32 warp, u32 warp_count) {
  const u32 column_count = warp_count <= 6 ? 1 : warp_count <= 16 ? 2 : 4;
  const u32 row_count = (warp_count + column_count - 1) / column_count;
  const u32 column = warp / row_count;
  return limit_height(zone, row_count * 48.0F)
      .get_column(column, column_count)
      .get_row(warp % row_count, row_count)
      .inset(2);
}

void draw_warp(const Scene& scene, Rect box, WarpId warp, Color color, bool shows_line,
               bool has_continued) {
  const auto groups =
      collect_lane_groups(scene.snapshot.after, scene.snapshot.get_actor().block, warp);
  if (groups.empty()) color = scene.theme.faint_text;
  scene.canvas.fill_rect(box, scene.theme.make_tint(color, 0.22F), 6);
  scene.canvas.stroke_rect(box, color, 6, warp == scene.snapshot.get_actor().warp ? 2.5F : 1);
  const bool is_wide = box.w > 130;
  Rect content = box.inset(is_wide ? 10 : 5, 0);
  scene.canvas.draw_text(content, fmt::format("{}{}", is_wide ? "warp " : "w", warp.value),
                         {scene.theme.text, is_wide ? 15.0F : 12.0F, FontStyle::Bold});
  if (box.w < 80 || (!shows_line && !groups.empty())) return;
  scene.canvas.draw_text(
      content,
      groups.empty() ? "exited"
                     : fmt::format("{}line {}",
                                   !is_wide        ? ""
                                   : has_continued ? "now at "
                                                   : "at ",
                                   groups[0].location.line),
      {scene.theme.muted_text, is_wide ? 14.0F : 12.0F, FontStyle::Regular, TextAlign::Right});
}

void draw_gate(const Scene& scene, Rect gate, float open_progress) {
  scene.canvas.draw_dashed_line(gate.get_top_center(), gate.get_bottom_center(),
                                scene.theme.sync.scale_alpha(0.4F), 2);
  const float door_height = gate.h / 2 * (1 - 0.86F * open_progress);
  scene.canvas.fill_rect({gate.x, gate.y, gate.w, door_height}, scene.theme.sync, 3);
  scene.canvas.fill_rect({gate.x, gate.get_bottom() - door_height, gate.w, door_height},
                         scene.theme.sync, 3);
}

void draw_barrier(const Scene& scene, Rect area) {
  const StepSnapshot& snapshot = scene.snapshot;
  const auto* arrival = snapshot.get_event<BarrierArrivalEvent>();
  const auto* release = snapshot.get_event<BarrierReleaseEvent>();
  const Block* block = snapshot.find_block();
  if (block == nullptr) return;
  const u32 barrier_id = arrival != nullptr ? arrival->barrier_id : release->barrier_id;
  const u32 arrived_warps = release != nullptr ? release->arrived_warp_mask
                                               : block->barriers[barrier_id].arrived_warp_mask;
  const auto arrived_count = static_cast<u32>(std::popcount(arrived_warps));

  const float arrive_progress = smoothstep(scene.time, 0, 0.4F);
  const float open_progress = release != nullptr ? smoothstep(scene.time, 0.45F, 0.65F) : 0;
  const float leave_progress = release != nullptr ? smoothstep(scene.time, 0.6F, 1) : 0;

  area = limit_height(area, 340);
  scene.canvas.draw_text(
      area.cut_top(32, 2),
      fmt::format("{} of {} arrived{}",
                  arrival != nullptr && arrive_progress < 1 ? arrived_count - 1 : arrived_count,
                  arrival != nullptr ? arrival->expected_warp_count : arrived_count,
                  open_progress > 0 ? ": the barrier opens" : ""),
      {scene.theme.sync, 22, FontStyle::Bold, TextAlign::Center});
  const float zone_width = (area.w - 70) / 3;
  Rect running_zone = area.cut_left(zone_width, 38);
  Rect waiting_zone = area.cut_left(zone_width, 12);
  const Rect gate = area.cut_left(8, 12);
  scene.canvas.draw_text(running_zone.cut_top(kCaptionHeight), "not arrived",
                         scene.get_caption_style(TextAlign::Center));
  scene.canvas.draw_text(waiting_zone.cut_top(kCaptionHeight),
                         fmt::format("at barrier {}", barrier_id),
                         scene.get_caption_style(TextAlign::Center));
  scene.canvas.draw_text(area.cut_top(kCaptionHeight), "released",
                         scene.get_caption_style(TextAlign::Center));
  draw_gate(scene, gate, open_progress);

  const auto warp_count = static_cast<u32>(block->warps.size());
  for (u32 warp = 0; warp < warp_count; ++warp) {
    scene.canvas.stroke_rect(get_warp_box(waiting_zone, warp, warp_count), scene.theme.border, 6);
  }
  for (u32 warp = 0; warp < warp_count; ++warp) {
    Rect box = get_warp_box(running_zone, warp, warp_count);
    const bool is_arriving = arrival != nullptr && arrival->actor.warp.value == warp;
    const float warp_progress = !LaneMask(arrived_warps).contains(warp) ? 0
                                : is_arriving                           ? arrive_progress
                                                                        : 1;
    box.x += (waiting_zone.x - running_zone.x) * warp_progress +
             (area.x - waiting_zone.x) * warp_progress * leave_progress;
    // `bar.arrive` counts as an arrival but does not block the warp.
    const bool has_continued =
        warp_progress >= 1 && release == nullptr &&
        std::ranges::none_of(block->warps[warp].groups, [&](const LaneGroup& g) {
          return g.wait_reason == WaitReason::Barrier && g.barrier_id == barrier_id;
        });
    draw_warp(scene, box, WarpId{warp},
              mix_colors(scene.theme.get_group_color(0), scene.theme.sync,
                         has_continued ? 0 : warp_progress * (1 - leave_progress)),
              warp_progress < 1 || release == nullptr || leave_progress > 0, has_continued);
  }
}

}  // namespace

/// Warps arriving at a barrier, and its release.
constexpr Diagram kBarrierDiagram{
    .matches =
        [](const Scene& scene) { return scene.snapshot.get_category() == EventCategory::Barrier; },
    .draw = draw_barrier,
};

}  // namespace lanewise::ui
