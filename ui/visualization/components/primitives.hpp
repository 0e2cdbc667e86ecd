#pragma once

#include "ui/visualization/components/scene.hpp"

namespace lanewise::ui {

inline constexpr float kLaneHeight = 22;
inline constexpr float kCaptionHeight = 19;
inline constexpr float kValuesHeight = 38;

/// Draws a box with the lane's number.
void draw_lane(const Scene& scene, Rect box, u32 lane, Color color);
/// Draws every lane in the zoom range; those not in `active_lanes` only as outlines.
void draw_lanes(const Scene& scene, Rect row, sim::LaneMask active_lanes, Color color);

/// The height that `draw_lane_values` needs. Long values are staggered over two rows to stay
/// readable.
float compute_values_height(const Scene& scene, const LaneValues& values, float width);
/// Draws one chip per lane. `area` should have the height from `compute_values_height`.
void draw_lane_values(const Scene& scene, Rect area, const LaneValues& values, Color color,
                      float opacity = 1);
/// Draws a rounded, tinted box with centered text.
void draw_chip(const Scene& scene, Rect box, std::string_view text, Color color, float opacity = 1);

/// Draws diagonal stripes over `box`.
void draw_hatching(Canvas& canvas, Rect box, Color color);
/// Hatches `box` to mark memory that an asynchronous copy has not yet written.
void draw_pending_copy_overlay(const Scene& scene, Rect box);

/// Draws a warp's 32 lanes as a thin bar, colored by lane group.
void draw_warp_bar(const Scene& scene, Rect bar, const std::vector<LaneGroupView>& groups);
/// Draws a lane group's letter on a disc of its color.
void draw_group_badge(const Scene& scene, Point center, u32 group_index);

/// Draws `cost` segments, of which `filled_count` are filled. Segments beyond `ideal_cost` have the
/// error color.
void draw_cost_meter(const Scene& scene, Rect row, std::string_view label, u32 filled_count,
                     u32 cost, u32 ideal_cost, Color color);

/// Draws the header of an access diagram (caption, values and lanes) and removes it from `area`.
/// Returns the row of lanes.
Rect draw_accessing_lanes(const Scene& scene, Rect& area, const sim::AccessEvent& access);

}  // namespace lanewise::ui
