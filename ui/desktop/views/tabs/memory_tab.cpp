#include <fmt/format.h>

#include "ui/desktop/views/tabs/tabs.hpp"
#include "ui/desktop/views/ui_context.hpp"
#include "ui/visualization/components/memory_view.hpp"
#include "ui/visualization/components/shared_memory_map.hpp"
#include "ui/visualization/model/debugger.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

constexpr u64 kMaxColumns = 128;
/// Last writers and access counts are tracked for at most this many cells of an array.
constexpr u64 kMaxTrackedCells = 1U << 20U;

void draw_memory_tab(const UiContext& ui, const Scene& scene, const RunSummary& summary,
                     Rect area) {
  ViewState& view = ui.view;
  const MemoryView memory_view = ui.make_memory_view(scene, summary);
  const std::optional<ArrayView> array_view = memory_view.draw_array_selector(area.cut_top(24, 6));
  if (!array_view) return ui.draw_placeholder(area, "This kernel has no arrays.");
  if (!scene.snapshot.get_program().shared_variables.empty()) draw_shared_memory_map(scene, area);

  Rect button_row = area.cut_top(22, 6);
  ui.canvas.draw_text(button_row.cut_left(62), "color by", scene.get_caption_style());
  for (std::size_t i = 0; i < kMemoryColorModeNames.size(); ++i) {
    if (ui.draw_tool_button(button_row, TextAlign::Left, kMemoryColorModeNames[i], "Y",
                            view.color_mode == MemoryColorMode(i)))
      view.color_mode = MemoryColorMode(i);
  }
  const u64 default_column_count = array_view->get_element_count() > 4096  ? 64
                                   : array_view->get_element_count() > 256 ? 32
                                                                           : 16;
  const u64 column_count =
      view.memory_column_count != 0
          ? view.memory_column_count
          : get_declared_row_length(*array_view, kMaxColumns).value_or(default_column_count);
  if (ui.draw_tool_button(button_row, TextAlign::Right, "+",
                          "Twice as many columns; with Shift, one more")) {
    view.memory_column_count = std::min(
        ui.canvas.is_multi_select_down() ? column_count + 1 : column_count * 2, kMaxColumns);
  }
  if (ui.draw_tool_button(button_row, TextAlign::Right, "−",
                          "Half as many columns; with Shift, one fewer")) {
    view.memory_column_count =
        std::max<u64>(ui.canvas.is_multi_select_down() ? column_count - 1 : column_count / 2, 1);
  }
  ui.canvas.draw_text(button_row.inset(4, 0), format_count(column_count, "column"),
                      scene.get_caption_style(TextAlign::Right));

  const Rect legend = area.cut_bottom(18, 4);
  const u64 row_count =
      std::max<u64>((array_view->get_element_count() + column_count - 1) / column_count, 1);
  const float min_row_height =
      std::clamp((area.w - MemoryView::kIndexLabelWidth) / column_count * 0.6F, 7.0F, 16.0F);
  MemoryGridOptions options{column_count, std::clamp(area.h / row_count, min_row_height, 28.0F),
                            view.color_mode};
  if (view.color_mode == MemoryColorMode::LastWriter ||
      view.color_mode == MemoryColorMode::AccessCount) {
    const bool is_shared = array_view->space == ptx::Space::Shared;
    options.access_profile = ui.session.get_debugger().request_access_profile(
        {array_view->space, is_shared ? scene.snapshot.get_shared_memory_owner() : BlockId{},
         array_view->named_array.start_address, array_view->get_element_size(),
         std::min(array_view->get_element_count(), kMaxTrackedCells)});
  }
  const std::optional<HeatRange> heat_range = memory_view.draw_grid(*array_view, options, area);
  constexpr std::array kLegendTitles = {"value", "thread that wrote last", "bank",
                                        "reads and writes so far"};
  if (heat_range) {
    ui.draw_heat_legend(legend, kLegendTitles[static_cast<std::size_t>(view.color_mode)],
                        fmt::format("{:.6g}", heat_range->min_value),
                        fmt::format("{:.6g}", heat_range->max_value));
  } else if (view.color_mode == MemoryColorMode::Bank) {
    ui.canvas.draw_text(legend, "Only shared memory has banks", scene.get_caption_style());
  }
  ui.canvas.draw_text(legend, "Click: history · right-click: watch",
                      {ui.theme.faint_text, 12, FontStyle::Regular, TextAlign::Right});
}

}  // namespace

constexpr Tab kMemoryTab{"Memory", "Arrays, and shared memory", draw_memory_tab};

}  // namespace lanewise::ui
