#pragma once

#include "ui/visualization/components/scene.hpp"
#include "ui/visualization/components/widgets.hpp"
#include "ui/visualization/model/run_summary.hpp"

namespace lanewise::ui {

/// The parts of a timeline's panel.
struct TimelineLayout {
  Rect title_row;
  Rect tracks;
};

/// Draws the panel, and a title with the position of `step` followed by `title_suffix`.
TimelineLayout draw_timeline_frame(const Widgets& ui, const RunSummary& summary, u64 step,
                                   Rect area, std::string_view title_suffix = {});
/// Draws the key to the colors at the right of `row`.
void draw_timeline_legend(const Widgets& ui, Rect row);

/// Where the user asked to go. The caller decides whether to seek.
struct TimelineInput {
  /// Index into `RunSummary::findings`.
  std::optional<std::size_t> clicked_finding_index;
  std::optional<u64> dragged_step;
};

/// Draws a row of activity per warp, with markers for the scene's step, the findings and
/// `first_difference_step`. A click on a warp's name toggles `state.expanded_warp`.
TimelineInput draw_timeline_tracks(const Widgets& ui, const Scene& scene, const RunSummary& summary,
                                   VisualizationState& state, Rect area,
                                   std::optional<u64> first_difference_step = {});

}  // namespace lanewise::ui
