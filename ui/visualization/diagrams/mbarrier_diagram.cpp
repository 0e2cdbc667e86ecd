#include <fmt/format.h>

#include "ui/visualization/components/primitives.hpp"
#include "ui/visualization/diagrams/diagrams.hpp"
#include "ui/visualization/model/mbarrier_view.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

void draw_arrival_meter(const Scene& scene, Rect row, u64 arrived_count, u64 expected_count) {
  constexpr u64 kMaxSegments = 64;
  const u64 segment_count = std::min(expected_count, kMaxSegments);
  row = Rect::from_center(row.get_center(), std::min(row.w, 22.0F * segment_count), row.h);
  for (u64 i = 0; i < segment_count; ++i) {
    const bool is_filled = (i + 1) * expected_count <= arrived_count * segment_count;
    scene.canvas.fill_rect(row.get_column(i, segment_count).inset(1, 0),
                           scene.theme.make_tint(scene.theme.sync, is_filled ? 1 : 0.25F), 2);
  }
}

void draw_mbarrier(const Scene& scene, Rect area) {
  using Operation = MbarrierView::MbarrierOperation;
  const std::optional<MbarrierView> view = get_mbarrier_view(scene.snapshot);
  if (!view) return kInstructionDiagram.draw(scene, area);
  const Actor actor = scene.snapshot.get_actor();
  const Color color = scene.theme.sync;
  const bool is_test = view->operation == Operation::TestWait;

  area = limit_height(area, 290);
  scene.canvas.draw_text(area.cut_top(kCaptionHeight, 2),
                         fmt::format("Lanes of warp {}", actor.warp.value),
                         scene.get_caption_style());
  const Rect lane_row = area.cut_top(kLaneHeight);
  draw_lanes(scene, lane_row, actor.lanes, scene.get_actor_color());
  const Rect message_row = area.cut_bottom(28, 2);
  const Rect card =
      Rect::from_center(area.cut_bottom(112).get_center(), std::min(area.w, 460.0F), 112);
  for (const u32 lane : actor.lanes & scene.zoom.get_lanes()) {
    const Point start = scene.get_lane_rect(lane_row, lane).get_bottom_center();
    const Point end = scene.get_lane_rect(card.inset(60, 0), lane).get_top_center();
    const Color stroke_color =
        scene.highlighted_lanes.contains(lane) ? scene.theme.text : color.scale_alpha(0.6F);
    if (is_test && !view->passed_lanes.contains(lane)) {
      scene.canvas.draw_dashed_line(start, end, stroke_color);
    } else {
      scene.canvas.draw_arrow(
          is_test ? BezierCurve::make_vertical(end, start) : BezierCurve::make_vertical(start, end),
          stroke_color, 1.3F, smoothstep(scene.time, 0, 0.45F));
    }
  }

  // A completing phase is drawn with all its arrivals, because the state after the step is already
  // the next, empty phase.
  const bool shows_state_after = scene.time >= 0.45F || view->operation == Operation::Initialize;
  const bool is_phase_complete = shows_state_after && view->completes_phase();
  const Mbarrier state = shows_state_after && !is_phase_complete ? view->after : view->before;
  const u64 expected_count = state.expected_count;
  const u64 arrived_count =
      is_phase_complete ? expected_count
                        : expected_count - std::min<u64>(state.pending_count, expected_count);
  scene.canvas.fill_rect(card, scene.theme.make_tint(color, is_phase_complete ? 0.2F : 0.08F), 8);
  scene.canvas.stroke_rect(card, color, 8, 2);
  Rect content = card.inset(14, 7);
  Rect title_row = content.cut_top(22);
  const u64 parity = state.phase % 2;
  scene.canvas.draw_text(title_row.cut_right(150),
                         is_phase_complete
                             ? fmt::format("phase parity {} to {}", parity, 1 - parity)
                             : fmt::format("phase parity {}", parity),
                         {scene.theme.muted_text, 14, FontStyle::Bold, TextAlign::Right});
  scene.canvas.draw_text(title_row, view->name, {scene.theme.text, 15, FontStyle::CodeBold});
  scene.canvas.draw_text(content.cut_top(32),
                         fmt::format("{} of {} arrived", arrived_count, expected_count),
                         {color, 22, FontStyle::Bold, TextAlign::Center});
  draw_arrival_meter(scene, content.cut_top(14, 6), arrived_count, expected_count);
  if (const i64 pending_bytes = is_phase_complete ? 0 : i64{state.pending_bytes};
      pending_bytes != 0) {
    scene.canvas.draw_text(
        content,
        format_count(std::abs(pending_bytes), "byte") +
            (pending_bytes > 0 ? " still in flight" : " completed before being expected"),
        {scene.theme.text, 14, FontStyle::Bold, TextAlign::Center});
  }

  std::string message =
      is_phase_complete ? "The phase is complete, so waiting lanes may continue" : "";
  if (is_test) {
    message = view->passed_lanes.any() ? "The phase is complete: the lanes continue"
                                       : "The phase is not complete: the lanes must test again";
  }
  scene.canvas.draw_fitted_text(
      message_row, message,
      {(is_phase_complete || view->passed_lanes.any() ? scene.theme.success : color)
           .scale_alpha(smoothstep(scene.time, 0.45F, 0.7F)),
       17, FontStyle::Bold, TextAlign::Center},
      12);
}

}  // namespace

/// An mbarrier's arrivals, pending bytes and phase.
constexpr Diagram kMbarrierDiagram{
    .matches =
        [](const Scene& scene) { return scene.snapshot.get_category() == EventCategory::Mbarrier; },
    .draw = draw_mbarrier,
};

}  // namespace lanewise::ui
