#pragma once

#include <memory>

#include "sim/hardware/hardware_comparison.hpp"
#include "sim/lesson/beat_resolver.hpp"
#include "ui/visualization/model/run_summary.hpp"
#include "ui/visualization/slides/source_listing.hpp"

namespace lanewise::ui {

/// The results of one variant's complete run, as shown on slides.
struct VariantRun {
  sim::RunTotals totals;
  sim::LaunchOutcome outcome;
  sim::HardwareComparison hardware_comparison;
  /// A short label for `hardware_comparison`.
  StatusMessage hardware_badge;
  /// The settings that not all variants share, such as "stride = 2".
  std::string distinguishing_settings;
  SourceListing listing;
  /// Null if no beat uses this variant.
  std::shared_ptr<const RunSummary> summary;
};

struct Slide {
  enum class Kind : u8 { Title, Question, Beat, Answer };

  Kind kind = Kind::Title;
  std::string caption;
  /// Starts at 1. This and the following members are set only for `Kind::Question` and
  /// `Kind::Beat`.
  std::size_t beat_number = 0;
  sim::ResolvedBeat resolved_beat;
  std::shared_ptr<const StepSnapshot> snapshot;

  const sim::Beat& get_beat() const { return resolved_beat.beat; }
};

/// A lesson with every slide precomputed, so that changing slides never waits for simulation.
struct SlideDeck {
  sim::Scenario scenario;
  /// Indexed like `scenario.variants`.
  std::vector<VariantRun> runs;
  std::vector<Slide> slides;
};

/// Runs every variant and resolves every beat. Throws InputError if `scenario` has no beats, or one
/// that cannot be resolved.
std::shared_ptr<const SlideDeck> make_slide_deck(const sim::Scenario& scenario);

}  // namespace lanewise::ui
