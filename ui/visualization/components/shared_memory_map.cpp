#include "ui/visualization/components/shared_memory_map.hpp"

#include "ui/visualization/components/primitives.hpp"

namespace lanewise::ui {

using namespace sim;

SharedAddressAxis::SharedAddressAxis(const Launch& launch, Rect track)
    : track_(track), size_bytes_(launch.get_shared_end() - kSharedStart) {}

float SharedAddressAxis::address_to_x(u64 address) const {
  const auto offset = static_cast<float>(address - std::min<u64>(address, kSharedStart));
  return track_.x + track_.w * (offset / std::max<u64>(size_bytes_, 1));
}

Rect SharedAddressAxis::get_range_rect(Rect row, u64 start_address, u64 size_bytes,
                                       float min_width) const {
  const float x = address_to_x(start_address);
  return {x, row.y, std::max(min_width, address_to_x(start_address + size_bytes) - x), row.h};
}

u32 count_dynamic_shared_arrays(const Launch& launch) {
  return static_cast<u32>(
      std::ranges::count_if(launch.program->shared_variables, &VariableLayout::is_dynamic));
}

void draw_shared_memory_map(const Scene& scene, Rect& area) {
  constexpr float kRowHeight = 20;
  const Launch& launch = scene.snapshot.get_launch();
  const Theme& theme = scene.theme;
  const u32 dynamic_count = count_dynamic_shared_arrays(launch);
  const float row_count = std::clamp<float>(dynamic_count, 1, 4);
  Rect map_area = area.cut_bottom(kCaptionHeight + 8 + kRowHeight * row_count, 8);
  const Rect caption_row = map_area.cut_top(kCaptionHeight);
  const Rect access_row = map_area.cut_top(8);
  const Rect out_of_bounds_area = map_area.cut_right(44);
  const SharedAddressAxis axis(launch, map_area);
  scene.canvas.draw_text(caption_row, "Shared memory by address", scene.get_caption_style());
  if (dynamic_count > 1) {
    scene.canvas.draw_text(caption_row, "the extern arrays overlap",
                           {theme.error, 13, FontStyle::Bold, TextAlign::Center});
  }
  scene.canvas.draw_text(caption_row, "ends at " + format_count(axis.get_size_bytes(), "byte"),
                         scene.get_caption_style(TextAlign::Right));
  draw_hatching(scene.canvas, out_of_bounds_area, theme.faint_text.scale_alpha(0.5F));
  float dynamic_index = 0;
  for (u32 i = 0; i < launch.program->shared_variables.size(); ++i) {
    const NamedArray array = get_shared_array(launch, i);
    const float row_index = array.is_dynamic_shared ? std::min(dynamic_index++, row_count - 1) : 0;
    const Rect bar = axis.get_range_rect(map_area.get_row(row_index, row_count).inset(0, 1),
                                         array.start_address, array.size_bytes, 2);
    const Color color =
        array.is_dynamic_shared && dynamic_count > 1 ? theme.error : theme.faint_text;
    scene.canvas.fill_rect(bar, theme.make_tint(color, 0.22F), 3);
    scene.canvas.stroke_rect(bar, color, 3);
    if (bar.w > 24)
      scene.canvas.draw_fitted_text(bar.inset(5, 0), array.get_name(),
                                    {theme.text, 12, FontStyle::CodeBold}, 9);
  }
  scene.canvas.fill_rect({out_of_bounds_area.x - 1, access_row.y, 2, map_area.h + access_row.h},
                         theme.text);

  const auto* access = scene.snapshot.get_event<AccessEvent>();
  for (const u32 lane : access != nullptr && access->space == ptx::Space::Shared
                            ? access->actor.lanes
                            : LaneMask()) {
    scene.canvas.fill_rect(
        axis.get_range_rect({0, access_row.y + 1, 0, 5}, access->offsets[lane], access->size_bytes),
        scene.get_color(access->kind));
  }
  if (const auto* fault = scene.snapshot.get_event<Fault>();
      fault != nullptr && fault->space == ptx::Space::Shared) {
    const float min_x = fault->address >= launch.get_shared_end() ? out_of_bounds_area.x + 4 : 0;
    const float x =
        std::clamp(axis.address_to_x(fault->address), min_x, out_of_bounds_area.get_right());
    scene.canvas.fill_rect({x - 2, access_row.y, 4, map_area.h + access_row.h}, theme.error);
  }
}

}  // namespace lanewise::ui
