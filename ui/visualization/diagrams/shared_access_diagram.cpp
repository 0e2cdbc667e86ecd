#include <bit>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "ui/visualization/diagrams/diagrams.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

/// Maps (bank, wavefront) to the lanes served. More than one lane is a broadcast.
using BankRequestMap = std::map<std::pair<u32, u32>, LaneMask>;

// The animation times at which all requests are stacked on their banks, and at which all have been
// served.
constexpr float kStackedTime = 0.35F;
constexpr float kDrainedTime = 0.9F;

/// Returns a mask with a bit for the first wavefront of each phase; all other wavefronts are caused
/// by bank conflicts. Phases are equal ranges of consecutive lanes, the longest that give the ideal
/// wavefront count.
u64 find_required_wavefronts(const BankAccessCost& bank_cost, LaneMask lanes) {
  u64 wavefront_mask = 1;
  for (u32 phase_lane_count = kWarpSize;
       phase_lane_count > 0 &&
       std::cmp_less(std::popcount(wavefront_mask), bank_cost.ideal_wavefront_count);
       phase_lane_count /= 2) {
    for (u32 first_lane = 0; first_lane < kWarpSize; first_lane += phase_lane_count) {
      const LaneMask phase_lanes = lanes - LaneMask::from_lane_count(first_lane);
      if (phase_lanes.any())
        wavefront_mask |= u64{1} << bank_cost.wavefront_by_lane[phase_lanes.get_first_lane()] % 64;
    }
  }
  return wavefront_mask;
}

}  // namespace

void draw_shared_access(const Scene& scene, Rect area) {
  const AccessEvent& access = *scene.snapshot.get_event<AccessEvent>();
  const BankLayout layout = scene.snapshot.get_launch().bank_layout;
  const bool is_read = access.kind == AccessKind::Read;
  const Color color = scene.get_color(access.kind);
  const bool is_matrix = scene.snapshot.get_op().find_details<MatrixAccessDetails>() != nullptr;
  const BankAccessKind non_matrix_access = is_read ? BankAccessKind::Load : BankAccessKind::Store;
  const BankAccessCost bank_cost =
      count_bank_wavefronts(access.offsets, access.actor.lanes, access.size_bytes,
                            is_matrix ? BankAccessKind::Matrix : non_matrix_access, layout);
  const u32 wavefront_count = std::max(bank_cost.wavefront_count, 1U);
  const u32 banks_per_lane =
      std::clamp(access.size_bytes / layout.width_bytes, 1U, layout.bank_count);
  BankRequestMap requests;
  for (const u32 lane : access.actor.lanes) {
    requests[{layout.get_bank(access.offsets[lane]), bank_cost.wavefront_by_lane[lane]}] |=
        LaneMask::from_lane(lane);
  }

  area = limit_height(area, 260 + std::min(wavefront_count * 14.0F, 200.0F));
  const Rect lane_row = draw_accessing_lanes(scene, area, access);
  const float drained_wavefronts =
      std::clamp((scene.time - kStackedTime) / (kDrainedTime - kStackedTime), 0.0F, 1.0F) *
      wavefront_count;
  const u32 current_wavefront = std::min(static_cast<u32>(drained_wavefronts), wavefront_count - 1);
  const bool is_done = scene.time >= kDrainedTime;
  draw_cost_meter(scene, area.cut_bottom(22, 2),
                  is_done ? fmt::format("{} banks, {}", layout.bank_count,
                                        format_count(wavefront_count, "wavefront"))
                          : fmt::format("{} banks, wavefront {} of {}", layout.bank_count,
                                        current_wavefront + 1, wavefront_count),
                  scene.time < kStackedTime ? 0 : current_wavefront + 1, wavefront_count,
                  bank_cost.ideal_wavefront_count, color);
  const Rect bank_row = area.cut_bottom(20, 2);
  const auto get_bank_rect = [&](u32 bank) {
    return bank_row.get_column(bank, layout.bank_count).inset(1, 0);
  };

  const float slot_height = std::min(19.0F, (area.h - 26) / wavefront_count);
  const auto get_slot_rect = [&](u32 bank, u32 wavefront) {
    const Rect bank_box = get_bank_rect(bank);
    return Rect{bank_box.x, area.get_bottom() - slot_height * (wavefront + 1),
                std::min((bank_box.w + 2) * banks_per_lane - 2, bank_row.get_right() - bank_box.x),
                slot_height - (slot_height > 5 ? 1 : 0)};
  };
  std::map<u32, u32> top_wavefront_by_bank;
  for (const auto& [key, request_lanes] : requests) top_wavefront_by_bank[key.first] = key.second;

  const float stack_progress = smoothstep(scene.time, 0, kStackedTime);
  for (const auto& [key, request_lanes] : requests) {
    const Point top = get_slot_rect(key.first, top_wavefront_by_bank[key.first]).get_top_center();
    for (const u32 lane : request_lanes& scene.zoom.get_lanes()) {
      const Point start = scene.get_lane_rect(lane_row, lane).get_bottom_center();
      const bool is_highlighted = scene.highlighted_lanes.contains(lane);
      const bool is_in_current_wavefront =
          !is_done && scene.time >= kStackedTime && key.second == current_wavefront;
      const Color stroke_color = is_highlighted
                                     ? scene.theme.text
                                     : color.scale_alpha(is_in_current_wavefront ? 1 : 0.55F);
      const float thickness = is_highlighted || is_in_current_wavefront ? 2 : 1.3F;
      if (is_read && stack_progress >= 1) {
        scene.canvas.draw_arrow(BezierCurve::make_vertical(top, start), stroke_color, thickness);
      } else {
        scene.canvas.draw_arrow(BezierCurve::make_vertical(start, top), stroke_color, thickness,
                                stack_progress);
      }
    }
  }

  const u64 required_wavefronts = find_required_wavefronts(bank_cost, access.actor.lanes);
  std::vector<float> bank_intensities(layout.bank_count);
  for (const auto& [key, request_lanes] : requests) {
    const auto [bank, wavefront] = key;
    const Color request_color =
        (required_wavefronts >> wavefront % 64 & 1U) != 0 ? color : scene.theme.error;
    Rect slot = get_slot_rect(bank, wavefront);
    if (scene.canvas.is_hovered(slot)) scene.hover.bank = bank;
    if (stack_progress >= 1) scene.canvas.stroke_rect(slot, request_color.scale_alpha(0.5F), 3);
    // A request moves onto its bank's stack, then into the bank, and reappears on the stack once
    // all requests are served.
    const float drain_progress =
        is_done ? 0 : std::clamp(drained_wavefronts - wavefront, 0.0F, 1.0F);
    const BezierCurve path = BezierCurve::make_vertical(
        scene.get_lane_rect(lane_row, request_lanes.get_first_lane()).get_center(),
        slot.get_center());
    slot = Rect::from_center(
        interpolate(path.evaluate(stack_progress), {slot.get_center().x, bank_row.get_center().y},
                    drain_progress * drain_progress),
        slot.w, slot.h);
    for (u32 i = 0; i < banks_per_lane; ++i) {
      float& intensity = bank_intensities[(bank + i) % layout.bank_count];
      intensity =
          std::max(intensity, !is_done && drain_progress > 0 && drain_progress < 1 ? 0.6F : 0.25F);
    }
    if (drain_progress >= 1) continue;
    scene.canvas.fill_rect(
        slot, request_lanes.intersects(scene.highlighted_lanes) ? scene.theme.text : request_color,
        3);
    if (slot_height < 12) continue;
    scene.canvas.draw_fitted_text(
        slot,
        request_lanes.count() > 1 ? fmt::format("×{}", request_lanes.count())
                                  : fmt::to_string(request_lanes.get_first_lane()),
        {scene.theme.text_on_accent, 11, FontStyle::Bold, TextAlign::Center}, 8);
  }

  for (u32 bank = 0; bank < layout.bank_count; ++bank) {
    const Rect box = get_bank_rect(bank);
    scene.canvas.fill_rect(box,
                           mix_colors(scene.theme.raised_panel, color, bank_intensities[bank]));
    scene.canvas.fill_rect({box.x, box.get_bottom() - 2, box.w, 2},
                           bank_intensities[bank] > 0 ? color : scene.theme.border);
    if (box.w > 10) {
      scene.canvas.draw_fitted_text(
          box, fmt::to_string(bank),
          {bank_intensities[bank] > 0 ? scene.theme.text : scene.theme.faint_text, 11,
           FontStyle::Code, TextAlign::Center},
          8);
    }
    if (scene.canvas.is_hovered(box.inset(-1))) scene.hover.bank = bank;
  }
}

}  // namespace lanewise::ui
