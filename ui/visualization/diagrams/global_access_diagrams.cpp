#include <bit>
#include <map>

#include <fmt/format.h>

#include "ui/visualization/components/primitives.hpp"
#include "ui/visualization/diagrams/diagrams.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

/// Box `index` of `count` equal boxes that are centered side by side in `row`.
Rect get_centered_box(Rect row, std::size_t index, std::size_t count, float max_box_width) {
  const float width = std::min(row.w, max_box_width * count);
  return Rect::from_center(row.get_center(), width, row.h)
      .get_column(index, count)
      .inset(count > 16 ? 1 : 3, 0);
}

std::string format_cell_name(const Scene& scene, const AccessEvent& access, u32 offset) {
  return format_element_name(scene.snapshot.get_launch(), access.space, access.base.value + offset,
                             access.actor.pc);
}

void draw_global_access(const Scene& scene, Rect area) {
  const AccessEvent& access = *scene.snapshot.get_event<AccessEvent>();
  const bool is_read = access.kind == AccessKind::Read;
  const Color color = scene.get_color(access.kind);
  std::map<u32, LaneMask> lanes_by_sector;
  for (const u32 lane : access.actor.lanes) {
    lanes_by_sector[access.offsets[lane] / kSectorBytes] |= LaneMask::from_lane(lane);
  }

  area = limit_height(area, 290);
  const Rect lane_row = draw_accessing_lanes(scene, area, access);
  const Rect meter_row = area.cut_bottom(22, 2);
  const Rect name_row = area.cut_bottom(kCaptionHeight);
  const Rect row = area.cut_bottom(28);
  const float progress = smoothstep(scene.time, 0, 0.75F);
  u32 used_bytes = 0;
  std::size_t index = 0;
  for (const auto& [sector, sector_lanes] : lanes_by_sector) {
    const Rect box = get_centered_box(row, index, lanes_by_sector.size(), 170);
    scene.canvas.fill_rect(box, scene.theme.raised_panel, 3);
    u32 byte_mask = 0;
    for (const u32 lane : sector_lanes) {
      const u32 first_byte = access.offsets[lane] % kSectorBytes;
      byte_mask |= LaneMask::from_lane_count(access.size_bytes).get_bits() << first_byte;
      Rect byte_box = box.inset(2, 3).get_column(first_byte, kSectorBytes);
      byte_box.w *= access.size_bytes;
      const bool is_highlighted = scene.highlighted_lanes.contains(lane);
      scene.canvas.fill_rect(byte_box.inset(byte_box.w > 5 ? 0.6F : 0, 0),
                             is_highlighted
                                 ? scene.theme.text
                                 : color.scale_alpha(is_read ? 1 : 0.25F + 0.75F * progress));
      if (!scene.zoom.get_lanes().contains(lane)) continue;
      const Point start = scene.get_lane_rect(lane_row, lane).get_bottom_center();
      const Point end{byte_box.get_center().x, box.y};
      scene.canvas.draw_arrow(
          is_read ? BezierCurve::make_vertical(end, start) : BezierCurve::make_vertical(start, end),
          is_highlighted ? scene.theme.text : color.scale_alpha(0.55F), is_highlighted ? 2 : 1.3F,
          progress);
    }
    used_bytes += std::popcount(byte_mask);
    scene.canvas.stroke_rect(box, scene.theme.faint_text, 3);
    if (box.w > 60) {
      scene.canvas.draw_fitted_text(get_centered_box(name_row, index, lanes_by_sector.size(), 170),
                                    format_cell_name(scene, access, sector * kSectorBytes),
                                    {scene.theme.muted_text, 12, FontStyle::Code}, 9);
    }
    ++index;
  }
  const auto sector_count = static_cast<u32>(lanes_by_sector.size());
  draw_cost_meter(scene, meter_row,
                  fmt::format("{}: {} of {} bytes used", format_count(sector_count, "sector"),
                              used_bytes, sector_count * kSectorBytes),
                  sector_count, sector_count,
                  access.space == ptx::Space::Global ? access.ideal_cost : sector_count, color);
}

void draw_atomic(const Scene& scene, Rect area) {
  const StepSnapshot& snapshot = scene.snapshot;
  const AccessEvent& access = *snapshot.get_event<AccessEvent>();
  const Color color = scene.theme.write;
  const LaneValues returned_values = get_access_values(snapshot, access);
  std::map<u32, LaneMask> lanes_by_offset;
  for (const u32 lane : access.actor.lanes)
    lanes_by_offset[access.offsets[lane]] |= LaneMask::from_lane(lane);

  area = limit_height(area, 300);
  const Rect lane_row = draw_accessing_lanes(scene, area, access);
  const Rect name_row = area.cut_bottom(24);
  const Rect row = area.cut_bottom(38);
  std::size_t index = 0;
  for (const auto& [offset, queued_lanes] : lanes_by_offset) {
    const Rect box = get_centered_box(row, index, lanes_by_offset.size(), 220);
    const auto read_cell = [&](const Machine& machine) {
      return read_value(machine, access.owner_block, access.space, access.base.value + offset,
                        get_access_type(snapshot, access));
    };
    // The cell's current value is the one that the atomic returns to the first lane still in the
    // queue.
    std::optional<DisplayValue> current_value;
    float lane_progress = scene.time / 0.9F * queued_lanes.count();
    bool are_all_done = true;
    for (const u32 lane : queued_lanes) {
      const BezierCurve path = BezierCurve::make_vertical(
          scene.get_lane_rect(lane_row, lane).get_bottom_center(), box.get_top_center());
      scene.canvas.draw_curve(
          path,
          scene.highlighted_lanes.contains(lane) ? scene.theme.text : color.scale_alpha(0.45F),
          1.3F);
      if (lane_progress < 1) {
        scene.canvas.fill_circle(
            path.evaluate(std::clamp(0.7F + 0.3F * lane_progress, 0.05F, 1.0F)), 4, color);
        if (are_all_done) current_value = returned_values[lane];
        are_all_done = false;
      }
      lane_progress -= 1;
    }
    const std::optional<DisplayValue> initial_value = read_cell(snapshot.before);
    if (!current_value) current_value = are_all_done ? read_cell(snapshot.after) : initial_value;
    scene.canvas.fill_rect(box, scene.theme.make_tint(color, 0.25F), 5);
    scene.canvas.stroke_rect(box, color, 5, 1.5F);
    if (current_value) {
      scene.canvas.draw_fitted_text(
          box, box.w > 150 ? current_value->to_string() : current_value->to_short_string(),
          {scene.theme.text, 20, FontStyle::CodeBold, TextAlign::Center}, 7);
    }
    if (box.w > 60) {
      scene.canvas.draw_fitted_text(
          get_centered_box(name_row, index, lanes_by_offset.size(), 220),
          format_cell_name(scene, access, offset) +
              (initial_value && box.w > 150 ? " was " + initial_value->to_short_string() : ""),
          {scene.theme.muted_text, 13, FontStyle::Code, TextAlign::Center}, 9);
    }
    ++index;
  }
}

}  // namespace

/// The sectors that the lanes access.
constexpr Diagram kGlobalAccessDiagram{
    .matches =
        [](const Scene& scene) {
          return scene.snapshot.get_category() == EventCategory::GlobalAccess;
        },
    .draw = draw_global_access,
};

/// Lanes updating their cells in sequence.
constexpr Diagram kAtomicDiagram{
    .matches =
        [](const Scene& scene) { return scene.snapshot.get_category() == EventCategory::Atomic; },
    .draw = draw_atomic,
};

}  // namespace lanewise::ui
