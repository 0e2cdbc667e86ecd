#include "ui/visualization/slides/slide_drawing.hpp"

#include <fmt/format.h>

#include "ui/visualization/components/memory_view.hpp"
#include "ui/visualization/components/timeline_view.hpp"
#include "ui/visualization/diagrams/diagrams.hpp"
#include "ui/visualization/model/chapter_title.hpp"
#include "ui/visualization/model/hardware_badge.hpp"
#include "ui/visualization/model/step_caption.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

constexpr float kGap = 8;
constexpr float kCodeLineHeight = 26;
constexpr std::size_t kMaxLinesAtLargeFont = 18;

/// Draws `text` vertically centered in `area`, reducing the font size until it fits.
void draw_fitted_paragraph(Canvas& canvas, Rect area, std::string_view text, TextStyle style) {
  style = canvas.fit_paragraphs({text}, area, style, {.min_size = 14, .size_step = 1});
  // Balance the line lengths of centered text: narrow the area while the line count stays the same.
  const std::size_t line_count = canvas.wrap_text(text, area.w, style).size();
  while (style.align == TextAlign::Center && line_count > 1) {
    const Rect narrower_area = area.inset(8, 0);
    if (narrower_area.w <= 200 ||
        canvas.wrap_text(text, narrower_area.w, style).size() != line_count)
      break;
    area = narrower_area;
  }
  canvas.draw_centered_paragraph(area, text, style);
}

void draw_progress_bar(const Widgets& ui, const SlideContext& context, Rect strip) {
  const std::vector<Slide>& slides = context.deck.slides;
  for (std::size_t index = 0; index < slides.size(); ++index) {
    ui.canvas.fill_rect(
        strip.get_column(index, slides.size()).inset(1, 0),
        &slides[index] <= &context.slide ? ui.theme.get_group_color(0) : ui.theme.raised_panel);
  }
}

void draw_title_or_answer(const Widgets& ui, const SlideContext& context, Rect area) {
  const Scenario& scenario = context.deck.scenario;
  const bool is_title = context.slide.kind == Slide::Kind::Title;
  area = limit_height(area, kSlideSize.y).inset(100, 50);
  const Rect footer = area.cut_bottom(24);
  ui.canvas.draw_text(area.cut_top(is_title ? 110 : 50),
                      is_title ? get_chapter_title(scenario.file) : scenario.title,
                      {ui.theme.get_group_color(0), 28, FontStyle::Bold});
  draw_fitted_paragraph(ui.canvas, area.cut_top(is_title ? 170 : 150, 10),
                        is_title ? scenario.title : scenario.question,
                        {ui.theme.text, is_title ? 64.0F : 44.0F, FontStyle::Bold});
  draw_fitted_paragraph(ui.canvas, area.cut_top(is_title ? 190 : 300), context.slide.caption,
                        {is_title ? ui.theme.muted_text : ui.theme.text, 38});
  if (is_title) ui.canvas.draw_text(footer, context.key_hints, {ui.theme.muted_text, 16});
}

void draw_slide_heading(const Widgets& ui, const SlideContext& context, Rect row) {
  const Scenario& scenario = context.deck.scenario;
  const VariantRun& run = context.get_run();
  // Question slides hide the variant's name and its hardware badge, which might reveal the answer.
  const bool is_question = context.slide.kind == Slide::Kind::Question;
  const auto append_text = [&](std::string_view text, const TextStyle& style) {
    const Rect text_box =
        row.cut_left(std::min(row.w, ui.canvas.measure_text_width(text, style)), 22);
    ui.canvas.draw_text(text_box, text, style);
  };
  if (!is_question && (!run.hardware_comparison.repeat_statistics ||
                       context.get_beat().selector.event != SelectorEvent::Launch)) {
    StatusMessage badge = run.hardware_badge;
    if (const auto& repeats = run.hardware_comparison.repeat_statistics;
        repeats && badge.level == StatusLevel::Success) {
      badge = {StatusLevel::Info, fmt::format("{}: wrong in {} of {} runs",
                                              get_gpu_model_name(run.hardware_comparison.gpu_name),
                                              format_with_commas(repeats->wrong_result_count),
                                              format_with_commas(repeats->run_count))};
    }
    const TextStyle style{ui.get_color(badge.level), 18, FontStyle::Bold};
    ui.canvas.draw_text(row.cut_right(ui.canvas.measure_text_width(badge.text, style)), badge.text,
                        style);
    const Point icon_center = row.cut_right(26).get_center();
    if (badge.level != StatusLevel::Info) ui.draw_status_icon(icon_center, badge.level);
  }
  append_text(scenario.title, {ui.theme.muted_text, 20, FontStyle::Bold});
  if (!context.get_beat().compared_metrics.empty()) return;
  if (!is_question && scenario.variants.size() > 1) {
    append_text(scenario.variants[context.get_beat().variant_index].name,
                {ui.theme.get_group_color(0), 20, FontStyle::Bold});
  }
  ui.canvas.draw_fitted_text(row, run.distinguishing_settings,
                             {ui.theme.text, 20, FontStyle::CodeBold}, 12);
}

void draw_slide_caption(const Widgets& ui, const Slide& slide, Rect area) {
  const bool is_question = slide.kind == Slide::Kind::Question;
  ui.canvas.fill_rect(
      area, is_question ? ui.theme.make_tint(ui.theme.get_group_color(0)) : ui.theme.panel, 10);
  area = area.inset(28, 6);
  if (is_question) {
    ui.canvas.draw_text(area.cut_left(110, 14), "Predict",
                        {ui.theme.get_group_color(0), 29, FontStyle::Bold});
  }
  draw_fitted_paragraph(
      ui.canvas, area, slide.caption,
      {ui.theme.text, 29, FontStyle::Bold, is_question ? TextAlign::Left : TextAlign::Center});
}

std::set<LessonPanel> select_panels(const SlideContext& context) {
  const Beat& beat = context.get_beat();
  std::set<LessonPanel> panels = beat.panels;
  if (panels.empty()) {
    const EventCategory category = context.slide.snapshot->get_category();
    panels.insert(LessonPanel::Diagram);
    if (category == EventCategory::Branch || category == EventCategory::Reconvergence ||
        category == EventCategory::Barrier || category == EventCategory::Fault) {
      panels.insert(LessonPanel::Source);
    }
  }
  if (panels.contains(LessonPanel::Access)) panels.insert(LessonPanel::Diagram);
  if (!beat.array_name.empty()) panels.insert(LessonPanel::Memory);
  return panels;
}

/// The listing line of the slide's step, or 0 if the step is in another file.
u32 get_listing_line(const SlideContext& context) {
  const SourceListing& listing = context.get_run().listing;
  const ptx::Location location = context.slide.snapshot->get_location();
  return location.file == listing.file_index ? find_statement_start(listing, location.line) : 0;
}

/// A long listing omits the device functions, unless `line` is in one of them.
void draw_kernel_listing(const Widgets& ui, const SlideContext& context, Rect area, u32 line,
                         Color highlight_color) {
  SourceListing listing = context.get_run().listing;
  if (listing.lines.size() > kMaxLinesAtLargeFont &&
      std::ranges::none_of(listing.lines, [&](auto& listing_line) {
        return listing_line.is_in_device_function && listing_line.number == line;
      })) {
    std::erase_if(listing.lines, [](const SourceListing::Line& listing_line) {
      return listing_line.is_in_device_function;
    });
  }
  area = ui.draw_panel(area);
  draw_listing(ui, area, listing, line, highlight_color, listing.lines.size());
  ui.canvas.draw_text(area.cut_bottom(24).inset(6, 0),
                      format_launch_dimensions(context.slide.snapshot->get_launch()),
                      {ui.theme.muted_text, 20, FontStyle::Bold, TextAlign::Right});
}

void draw_source_excerpt(const Widgets& ui, const SlideContext& context, Rect area,
                         Color highlight_color, std::size_t line_count) {
  const StepSnapshot& snapshot = *context.slide.snapshot;
  if (const u32 line = get_listing_line(context); line != 0) {
    draw_listing(ui, area, context.get_run().listing, line, highlight_color, line_count);
  } else {
    const ptx::Location location = snapshot.get_location();
    draw_listing(
        ui, area,
        {location.file,
         {{location.line, std::string(get_source_text(snapshot.get_program(), location))}}},
        location.line, highlight_color, 1);
  }
  const Actor actor = snapshot.get_actor();
  std::string actor_label = snapshot.get_launch().grid.count() > 1
                                ? format_block(snapshot.get_launch(), actor.block)
                                : "";
  if (snapshot.get_launch().get_warps_per_block() > 1 &&
      !context.slide.resolved_beat.finding_index) {
    actor_label += fmt::format("{}warp {}", actor_label.empty() ? "" : ", ", actor.warp.value);
  }
  ui.canvas.draw_text(area.cut_top(kCodeLineHeight).inset(10, 0), actor_label,
                      {ui.theme.text, 19, FontStyle::Bold, TextAlign::Right});
}

/// Calls `draw_view` on a canvas that is scaled by `magnification`.
template <class DrawFunction>
void draw_magnified(const Widgets& ui, const Scene& scene, Rect area, float magnification,
                    const DrawFunction& draw_view) {
  Canvas canvas = ui.canvas.make_scaled(magnification);
  draw_view(ui.copy_with_canvas(canvas), scene.copy_with_canvas(canvas),
            area * (1 / magnification));
}

void draw_step_panels(const Widgets& ui, const SlideContext& context, const Scene& scene,
                      Rect area) {
  const RunSummary& summary = *context.get_run().summary;
  const std::set<LessonPanel> panels = select_panels(context);
  const bool has_diagram = panels.contains(LessonPanel::Diagram);
  const bool has_memory = panels.contains(LessonPanel::Memory);
  const Color highlight_color = scene.has_fault() ? ui.theme.error : scene.get_actor_color();
  if (panels == std::set{LessonPanel::Source}) {
    return draw_kernel_listing(ui, context, area, get_listing_line(context), highlight_color);
  }

  const std::size_t excerpt_line_count = has_diagram ? (has_memory ? 3 : 5) : 7;
  const std::size_t line_count = panels.contains(LessonPanel::Source) ? excerpt_line_count : 1;
  draw_source_excerpt(ui, context,
                      ui.draw_panel(area.cut_top(line_count * kCodeLineHeight + 18, kGap)),
                      highlight_color, line_count);
  if (panels.contains(LessonPanel::Timeline)) {
    draw_magnified(ui, scene, area.cut_bottom(150, kGap), 1.3F,
                   [&](const Widgets& scaled_ui, const Scene& scaled_scene, Rect view_area) {
                     const TimelineLayout layout =
                         draw_timeline_frame(scaled_ui, summary, scene.snapshot.step, view_area);
                     draw_timeline_legend(scaled_ui, layout.title_row);
                     // A slide shows one step, so a request to seek is ignored.
                     draw_timeline_tracks(scaled_ui, scaled_scene, summary, context.state,
                                          layout.tracks);
                   });
  }
  area = ui.draw_panel(area).inset(8, 0);
  if (has_memory && !has_diagram && try_draw_small_array(ui, context, area)) return;
  if (has_memory) {
    draw_magnified(
        ui, scene, area.cut_bottom(has_diagram ? 122 : area.h, 6), has_diagram ? 1.4F : 1.8F,
        [&](const Widgets& scaled_ui, const Scene& scaled_scene, Rect view_area) {
          MemoryView{scaled_ui, scaled_scene, summary, context.state}.draw_preview(view_area);
        });
  }
  if (!has_diagram) return;
  const Canvas::ClipScope clip(ui.canvas, area.inset(-14, -4));
  draw_magnified(ui, scene, area, std::clamp(area.h / 270, 1.0F, 1.7F),
                 [](const Widgets&, const Scene& scaled_scene, Rect view_area) {
                   draw_diagram(scaled_scene, view_area);
                 });
}

}  // namespace

void apply_slide_settings(const Slide& slide, VisualizationState& state) {
  const Beat& beat = slide.get_beat();
  state.zoom =
      beat.first_zoomed_lane ? LaneZoom{*beat.first_zoomed_lane, kZoomedLaneCount} : LaneZoom{};
  state.shows_raw_access = beat.panels.contains(LessonPanel::Access);
  state.array_index.reset();
  state.memory_scroll_row.reset();
  if (!slide.snapshot) return;
  const std::vector<ArrayView> arrays = list_arrays(*slide.snapshot);
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    if (arrays[index].named_array.get_name() == beat.array_name) state.array_index = index;
  }
}

void draw_slide_body(const Widgets& ui, const SlideContext& context, Rect area) {
  const Slide& slide = context.slide;
  const Beat& beat = context.get_beat();
  const StepSnapshot& snapshot = *slide.snapshot;
  const VariantRun& run = context.get_run();
  const bool is_launch_or_finish =
      beat.selector.event == SelectorEvent::Launch || beat.selector.event == SelectorEvent::Finish;
  if (slide.kind == Slide::Kind::Question || beat.selector.event == SelectorEvent::Launch) {
    const bool highlights_line = !is_launch_or_finish && !slide.resolved_beat.finding_index;
    return draw_kernel_listing(ui, context, area, highlights_line ? get_listing_line(context) : 0,
                               ui.theme.get_group_color(0));
  }
  if (!beat.compared_metrics.empty()) return draw_variant_chart(ui, context, ui.draw_panel(area));
  if (is_launch_or_finish) return draw_final_result(ui, context, ui.draw_panel(area));

  const Finding* finding = slide.resolved_beat.finding_index
                               ? &run.summary->findings[*slide.resolved_beat.finding_index]
                               : nullptr;
  const LaneMask hovered_lanes = context.state.hover.get_related_lanes(snapshot);
  const Scene scene{ui.canvas,
                    ui.theme,
                    snapshot,
                    context.time,
                    finding,
                    hovered_lanes.any() ? hovered_lanes : beat.highlighted_lanes,
                    context.hover,
                    context.state.zoom,
                    context.state.shows_raw_access};
  draw_step_panels(ui, context, scene, area);
}

void draw_slide(const Widgets& ui, const SlideContext& context, Rect area) {
  draw_progress_bar(ui, context, area.cut_bottom(3));
  if (!context.slide.snapshot) return draw_title_or_answer(ui, context, area);
  area = area.inset(10, 5);
  draw_slide_heading(ui, context, area.cut_top(36, 4).inset(14, 0));
  draw_slide_caption(ui, context.slide, area.cut_bottom(104, kGap));
  draw_slide_body(ui, context, area);
}

void draw_deck_status(const Widgets& ui, Rect area, std::string_view error) {
  area = area.inset(100);
  if (error.empty()) {
    return ui.canvas.draw_text(area, "Preparing…",
                               {ui.theme.muted_text, 32, FontStyle::Bold, TextAlign::Center});
  }
  ui.canvas.draw_text(area.cut_top(50, 10), "This lesson cannot be presented; Escape goes back",
                      {ui.theme.error, 32, FontStyle::Bold});
  ui.canvas.draw_paragraph(area, error.substr(0, 8192), {ui.theme.text, 20, FontStyle::Code});
}

}  // namespace lanewise::ui
