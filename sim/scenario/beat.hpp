#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/check/finding.hpp"

namespace lanewise::sim {

// clang-format off
enum class SelectorEvent : u8 {
  Launch, Finish, Step, Read, Write, SharedRead, SharedWrite, GlobalRead, GlobalWrite, Atomic,
  Split, Merge, Arrive, Release, SyncWarp, Shuffle, Vote, Match, Redux, Fence, Finding,
};
/// SelectorEvent::Finding has no entry: a scenario file names the kind of finding instead.
inline constexpr auto kSelectorEventNames = std::to_array<std::string_view>({
  "launch", "finish", "step", "read", "write", "shared-read", "shared-write", "global-read",
  "global-write", "atomic", "split", "merge", "arrive", "release", "syncwarp", "shuffle", "vote",
  "match", "redux", "fence",
});
// clang-format on

/// Selects one step of a run by its events, not its number, so that it stays valid when the source
/// or the compiler changes.
struct StepSelector {
  SelectorEvent event = SelectorEvent::Step;
  FindingKind finding_kind = FindingKind::SharedRace;
  /// A substring that the source line must contain; empty matches any line.
  std::string line_text;
  /// A prefix that the PTX mnemonic must have; empty matches any instruction.
  std::string mnemonic_prefix;
  std::optional<BlockId> block;
  std::optional<WarpId> warp;
  /// A lane that must be active.
  std::optional<u32> lane;
  /// Which matching step to select, counting from 1. Empty selects the last.
  std::optional<u64> occurrence = 1;
};

/// Access shows the diagram of the memory access when the step's default diagram is another one,
/// such as that of a race.
enum class LessonPanel : u8 { Source, Diagram, Access, Memory, Timeline };
inline constexpr auto kLessonPanelNames =
    std::to_array<std::string_view>({"source", "picture", "access", "memory", "timeline"});

/// A metric that is aggregated over a whole run.
enum class RunMetric : u8 {
  Instructions,
  LaneUtilization,
  Wavefronts,
  Sectors,
  Stores,
  Barriers,
  Atomics,
  Shuffles
};
inline constexpr auto kRunMetricNames =
    std::to_array<std::string_view>({"instructions", "lane_use", "wavefronts", "sectors", "stores",
                                     "barriers", "atomics", "shuffles"});

inline constexpr u32 kZoomedLaneCount = 8;

/// One narrated step of a lesson: a [[beat]] table of the scenario file.
struct Beat {
  /// Index into Scenario::variants.
  std::size_t variant_index = 0;
  StepSelector selector;
  /// The caption, and a question to show before the diagram. Both may contain {placeholders}.
  std::string caption;
  std::string question;

  LaneMask highlighted_lanes;
  /// The first of the `kZoomedLaneCount` lanes to enlarge.
  std::optional<u32> first_zoomed_lane;
  /// The array to show.
  std::string array_name;
  /// Elements per row, when the array is shown alone.
  std::optional<u32> column_count;
  /// If empty, the presenter chooses the panels.
  std::set<LessonPanel> panels;
  /// Metrics to chart for every variant, instead of showing a diagram.
  std::vector<RunMetric> compared_metrics;
  /// Where the beat was specified, such as "sum.toml:12".
  std::string input_location;
};

}  // namespace lanewise::sim
