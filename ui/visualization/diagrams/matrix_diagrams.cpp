#include <cmath>

#include <fmt/format.h>

#include "ui/visualization/components/primitives.hpp"
#include "ui/visualization/diagrams/diagrams.hpp"
#include "ui/visualization/model/matrix_fragments.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

/// The lane whose elements are emphasized: the first highlighted lane, or else the first in the
/// zoom range.
u32 get_focused_lane(const Scene& scene) {
  return scene.highlighted_lanes.any() ? scene.highlighted_lanes.get_first_lane()
                                       : scene.zoom.first_lane;
}

/// Adjacent elements of one lane share a box, labeled with the lane number. The first
/// `completed_rows` rows are opaque and the others faded.
void draw_fragment(const Scene& scene, Rect area, const MatrixFragment& fragment, Color color,
                   float completed_rows) {
  const auto get_owner_lane = [&](u32 row, u32 column) { return fragment.at(row, column).lane; };
  u32 columns_per_box = 1;
  u32 rows_per_box = 1;
  while (get_owner_lane(0, 0) && columns_per_box < fragment.column_count &&
         get_owner_lane(0, columns_per_box) == get_owner_lane(0, 0))
    ++columns_per_box;
  while (get_owner_lane(0, 0) && rows_per_box < fragment.row_count &&
         get_owner_lane(rows_per_box, 0) == get_owner_lane(0, 0))
    ++rows_per_box;
  const u32 box_column_count = fragment.column_count / columns_per_box;
  const u32 box_row_count = fragment.row_count / rows_per_box;
  for (u32 row = 0; row < box_row_count; ++row) {
    const float opacity = 0.2F + 0.8F * std::clamp(completed_rows - row * rows_per_box, 0.0F, 1.0F);
    for (u32 column = 0; column < box_column_count; ++column) {
      const Rect box =
          area.get_row(row, box_row_count).get_column(column, box_column_count).inset(0.6F);
      const std::optional<u32> lane = get_owner_lane(row * rows_per_box, column * columns_per_box);
      const bool is_focused = lane == get_focused_lane(scene);
      const float tint_strength = is_focused ? 1 : lane.value_or(0) / 4 % 2 == 0 ? 0.32F : 0.16F;
      scene.canvas.fill_rect(box, scene.theme.make_tint(color, tint_strength).scale_alpha(opacity),
                             2);
      if (!lane) continue;
      scene.canvas.draw_fitted_text(
          box.inset(-1, 0), fmt::to_string(*lane),
          {(is_focused ? scene.theme.text_on_accent : scene.theme.text).scale_alpha(opacity),
           std::min(13.0F, box.h - 0.5F), FontStyle::Bold, TextAlign::Center},
          7);
      if (scene.canvas.is_hovered(box.inset(-1))) scene.hover.lane = lane;
    }
  }
}

/// Draws the values of the elements of `fragment` that the focused lane holds.
void draw_focused_lane_values(const Scene& scene, Rect row, const MatrixFragment& fragment,
                              Color color) {
  std::string text;
  for (const MatrixFragment::Element& element : fragment.elements) {
    if (element.lane == get_focused_lane(scene) && element.value)
      text += element.value->to_short_string() + " ";
  }
  if (text.empty()) return;
  text.pop_back();
  draw_chip(scene, row, text, color);
}

void draw_matrix_access(const Scene& scene, Rect area) {
  const AccessEvent& access = *scene.snapshot.get_event<AccessEvent>();
  const std::vector<MatrixFragment> matrices = get_matrix_fragments(scene.snapshot);
  const BankLayout layout = scene.snapshot.get_launch().bank_layout;
  const BankAccessCost bank_cost = count_bank_wavefronts(
      access.offsets, access.actor.lanes, access.size_bytes, BankAccessKind::Matrix, layout);
  const Color color = scene.get_color(access.kind);
  const float completed_wavefronts =
      smoothstep(scene.time, 0.05F, 0.9F) * bank_cost.wavefront_count;

  area = limit_height(area, 330);
  scene.canvas.draw_fitted_text(
      area.cut_top(kCaptionHeight),
      fmt::format("One lane supplies each row's address; each box is the two elements that a lane "
                  "holds. Below: those of lane {}",
                  get_focused_lane(scene)),
      scene.get_caption_style(), 10);
  draw_cost_meter(scene, area.cut_bottom(22, 2),
                  format_count(bank_cost.wavefront_count, "wavefront"),
                  static_cast<u32>(std::ceil(completed_wavefronts)), bank_cost.wavefront_count,
                  bank_cost.ideal_wavefront_count, color);
  area = Rect::from_center(area.get_center(), std::min(area.w, 260.0F * matrices.size()), area.h);
  for (u32 matrix_index = 0; matrix_index < matrices.size(); ++matrix_index) {
    Rect matrix_area = area.get_column(matrix_index, matrices.size()).inset(3, 0);
    Rect label_area = matrix_area.cut_left(matrix_area.w * 0.42F, 2);
    scene.canvas.draw_text(matrix_area.cut_top(20), matrices[matrix_index].name,
                           {scene.theme.text, 13, FontStyle::Bold, TextAlign::Center});
    draw_focused_lane_values(scene, matrix_area.cut_bottom(18, 3), matrices[matrix_index], color);
    const Rect header = label_area.cut_top(20);
    label_area.h = matrix_area.h;
    const TextStyle header_style{scene.theme.muted_text, 11, FontStyle::Regular, TextAlign::Center};
    scene.canvas.draw_text(header.get_column(0, 2.5F), "lane", header_style);
    scene.canvas.draw_text(Rect(header).cut_right(header.w * 0.6F), "banks", header_style);

    u32 first_wavefront = bank_cost.wavefront_count;
    u32 last_wavefront = 0;
    for (const u32 lane : access.actor.lanes& LaneMask(0xFFU << (8 * matrix_index))) {
      first_wavefront = std::min<u32>(first_wavefront, bank_cost.wavefront_by_lane[lane]);
      last_wavefront = std::max<u32>(last_wavefront, bank_cost.wavefront_by_lane[lane]);
    }
    for (const u32 lane : access.actor.lanes& LaneMask(0xFFU << (8 * matrix_index))) {
      Rect label = label_area.get_row(lane % 8, 8).inset(0, 0.6F);
      draw_lane(scene, label.cut_left(label.w * 0.4F, 1), lane, scene.get_actor_color());
      const u32 bank = layout.get_bank(access.offsets[lane]);
      const bool has_bank_conflict = bank_cost.wavefront_by_lane[lane] > first_wavefront;
      if (has_bank_conflict) scene.canvas.stroke_rect(label, scene.theme.error, 3, 1.5F);
      scene.canvas.draw_fitted_text(
          label,
          fmt::format("{}-{}", bank, layout.get_bank(access.offsets[lane] + access.size_bytes - 1)),
          {has_bank_conflict ? scene.theme.error : scene.theme.muted_text, 11.5F, FontStyle::Bold,
           TextAlign::Center},
          8);
      if (scene.canvas.is_hovered(label)) scene.hover.bank = bank;
    }
    draw_fragment(
        scene, matrix_area, matrices[matrix_index], color,
        (completed_wavefronts - first_wavefront) / (last_wavefront + 1 - first_wavefront) * 8);
  }
}

void draw_matrix_multiply(const Scene& scene, Rect area) {
  const std::vector<MatrixFragment> fragments = get_matrix_fragments(scene.snapshot);
  const bool has_lane_layout = fragments[0].elements[0].lane.has_value();
  area = limit_height(area, 380);
  scene.canvas.draw_fitted_text(
      area.cut_top(kCaptionHeight),
      has_lane_layout
          ? fmt::format("Each box has the lane that holds its elements. Below: the values of "
                        "lane {}",
                        get_focused_lane(scene))
          : "The warp holds these together; wmma does not specify which lane has which element",
      scene.get_caption_style(), 10);

  constexpr float kOperatorWidth = 20;
  constexpr std::array kWidthFractions = {0.36F, 0.24F, 0.2F, 0.2F};
  constexpr std::array<std::string_view, 4> kOperators = {"×", "+", "=", ""};
  const float width = area.w - 3 * kOperatorWidth;
  const float completed_rows = smoothstep(scene.time, 0.1F, 0.9F) * fragments[3].row_count;
  for (std::size_t i = 0; i < fragments.size(); ++i) {
    const MatrixFragment& fragment = fragments[i];
    const bool is_result = i == 3;
    const Color color = is_result ? scene.theme.write : scene.theme.read;
    Rect matrix_area = area.cut_left(width * kWidthFractions[i]);
    scene.canvas.draw_text(
        matrix_area.cut_top(20),
        fmt::format("{}: {} × {}", fragment.name, fragment.row_count, fragment.column_count),
        {scene.theme.text, 14, FontStyle::Bold, TextAlign::Center});
    if (has_lane_layout)
      draw_focused_lane_values(scene, matrix_area.cut_bottom(18, 3), fragment, color);
    scene.canvas.draw_text(area.cut_left(kOperatorWidth), kOperators[i],
                           {scene.theme.text, 22, FontStyle::Bold, TextAlign::Center});
    draw_fragment(scene, matrix_area, fragment, color,
                  is_result ? completed_rows : fragment.row_count);
    if (i != 1 && completed_rows > 0 && completed_rows < fragment.row_count) {
      scene.canvas.stroke_rect(matrix_area.get_row(std::floor(completed_rows), fragment.row_count),
                               scene.theme.text, 2, 2);
    }
  }
}

}  // namespace

/// `ldmatrix` or `stmatrix`: the lane that supplies each row address, and the lane that holds each
/// element.
constexpr Diagram kMatrixAccessDiagram{
    .matches =
        [](const Scene& scene) {
          return !scene.shows_raw_access &&
                 scene.snapshot.get_category() == EventCategory::MatrixAccess;
        },
    .draw = draw_matrix_access,
};

/// The A, B, C and D fragments of `mma` or `wmma`.
constexpr Diagram kMatrixMultiplyDiagram{
    .matches =
        [](const Scene& scene) {
          return scene.snapshot.get_category() == EventCategory::MatrixMultiply;
        },
    .draw = draw_matrix_multiply,
};

}  // namespace lanewise::ui
