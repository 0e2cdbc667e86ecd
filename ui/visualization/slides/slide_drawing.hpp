#pragma once

#include "ui/visualization/components/scene.hpp"
#include "ui/visualization/components/widgets.hpp"
#include "ui/visualization/slides/slide_deck.hpp"

namespace lanewise::ui {

/// In layout units. The body is the area between the heading and the caption.
inline constexpr Point kSlideSize{1280, 720};
inline constexpr float kSlideBodyHeight = 568;

/// The inputs for drawing a slide. `time` is the progress of its animation, from 0 to 1.
struct SlideContext {
  const SlideDeck& deck;
  const Slide& slide;
  float time;
  VisualizationState& state;
  /// Output: what the mouse is over in this frame.
  HoverState& hover;
  /// The host's key bindings, for the foot of the title slide; may be empty.
  std::string_view key_hints;

  const sim::Beat& get_beat() const { return slide.get_beat(); }
  const VariantRun& get_run() const { return deck.runs[get_beat().variant_index]; }
};

/// Sets the zoom and the array that the slide's beat specifies. Call it when the slide appears.
void apply_slide_settings(const Slide& slide, VisualizationState& state);

void draw_slide(const Widgets& ui, const SlideContext& context, Rect area);
void draw_slide_body(const Widgets& ui, const SlideContext& context, Rect area);
/// Drawn when there is no deck: `error`, or a progress message if `error` is empty.
void draw_deck_status(const Widgets& ui, Rect area, std::string_view error);

/// Draws up to `max_lines` lines of `listing`, centered on `current_line`, which is highlighted.
void draw_listing(const Widgets& ui, Rect area, const SourceListing& listing, u32 current_line,
                  Color highlight_color, std::size_t max_lines);
/// Draws an array at the end of the run, marking elements that differ from the expected values, and
/// the results of a real GPU for the same launch.
void draw_final_result(const Widgets& ui, const SlideContext& context, Rect area);
/// Draws the beat's array as large as `area` allows, with the step's access marked. Returns false
/// and draws nothing if the array is missing, empty or too large.
bool try_draw_small_array(const Widgets& ui, const SlideContext& context, Rect area);
/// Draws a bar chart with one bar per variant for each total that the beat compares.
void draw_variant_chart(const Widgets& ui, const SlideContext& context, Rect area);

}  // namespace lanewise::ui
