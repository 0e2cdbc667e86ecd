#pragma once

#include <array>
#include <string>
#include <string_view>

#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

class TomlField;

inline constexpr std::array<std::string_view, 7> kScheduleKeys = {
    "schedule", "seed", "warp_order", "block_order", "lane_order", "script", "witness"};

/// Reads a lane index (3), a string of ranges ("0-3, 8"), or an array of either.
LaneMask read_lane_mask(const TomlField& field);

/// Overwrites the members of `schedule` for which `table` has a key. Throws an InputError that
/// names the line.
void read_schedule(const TomlField& table, Schedule& schedule);

/// Formats `schedule` as lines of a scenario file. Returns an empty string for the default
/// schedule.
std::string to_toml(const Schedule& schedule);

}  // namespace lanewise::sim
