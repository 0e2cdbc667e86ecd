#include <fmt/format.h>

#include "ui/visualization/components/primitives.hpp"
#include "ui/visualization/components/shared_memory_map.hpp"
#include "ui/visualization/diagrams/diagrams.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

void draw_shared_aliasing(const Scene& scene, Rect area) {
  const Launch& launch = scene.snapshot.get_launch();
  const auto array_count = static_cast<u32>(launch.program->shared_variables.size());
  area = limit_height(area, 76 + 48.0F * array_count);
  scene.canvas.draw_text(area.cut_top(kCaptionHeight, 6), "The block's shared memory, by address",
                         scene.get_caption_style());
  const Rect message_row = area.cut_bottom(28);
  const Rect axis = area.cut_bottom(22);
  const SharedAddressAxis address_axis(launch, area);
  scene.canvas.draw_line({axis.x, axis.y}, {axis.get_right(), axis.y}, scene.theme.faint_text,
                         1.5F);
  scene.canvas.draw_text(axis, "0", scene.get_caption_style());
  scene.canvas.draw_text(axis, format_count(address_axis.get_size_bytes(), "byte"),
                         scene.get_caption_style(TextAlign::Right));

  // Dynamic arrays start side by side, as their declarations suggest, and then move to their
  // actual, overlapping addresses.
  const float progress = smoothstep(scene.time, 0.15F, 0.75F);
  u32 dynamic_index = 0;
  const u32 dynamic_count = count_dynamic_shared_arrays(launch);
  for (u32 i = 0; i < array_count; ++i) {
    const NamedArray array = get_shared_array(launch, i);
    const Rect row = area.get_row(i, array_count).inset(0, 4);
    Rect bar = address_axis.get_range_rect(row, array.start_address, array.size_bytes, 3);
    Color color = scene.theme.faint_text;
    if (array.is_dynamic_shared) {
      const Rect initial_bar = bar.get_column(dynamic_index++, dynamic_count);
      bar = {initial_bar.x + (bar.x - initial_bar.x) * progress, bar.y,
             initial_bar.w + (bar.w - initial_bar.w) * progress, bar.h};
      color = mix_colors(color, scene.theme.error, progress);
    }
    scene.canvas.fill_rect(bar, scene.theme.make_tint(color, 0.22F), 6);
    scene.canvas.stroke_rect(bar, color, 6, 1.5F);
    scene.canvas.draw_text(
        bar.inset(10, 0),
        fmt::format("{}[] starts at byte {}", array.get_name(), array.start_address - kSharedStart),
        {scene.theme.text, 15, FontStyle::CodeBold});
  }
  scene.canvas.draw_text(
      message_row, "Every extern __shared__ array starts at the same address",
      {scene.theme.error.scale_alpha(progress), 17, FontStyle::Bold, TextAlign::Center});
}

}  // namespace

/// The shared arrays by address, to show that `extern __shared__` arrays overlap.
constexpr Diagram kSharedAliasDiagram{
    .matches =
        [](const Scene& scene) {
          return !scene.shows_raw_access && scene.finding != nullptr &&
                 scene.finding->kind == FindingKind::SharedAlias;
        },
    .draw = draw_shared_aliasing,
};

}  // namespace lanewise::ui
