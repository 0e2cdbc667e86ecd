#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "ui/desktop/host/image.hpp"

namespace lanewise::ui {

class App;

/// The output options of `lanewise render`.
struct ExportOptions {
  enum class Format : u8 { Screenshot, Slides, Movie, Handout };

  std::filesystem::path output_path;
  /// "3" or "2-4"; empty for the whole lesson.
  std::string beat_range;
  /// The number of events in a movie of the window, as opposed to one of a lesson.
  u32 event_count = 20;
  /// The animation progress of a still image, from 0 to 1.
  float animation_time = 1;

  /// Infers the format from `output_path`. Throws InputError.
  Format get_format() const;
};

/// Exports the lesson of the open scenario or, if none is open, every lesson in the gallery. Throws
/// InputError.
void export_lessons(App& app, PixelSize size, const ExportOptions& options);

/// Writes a movie of the window playing forward from the displayed step. Throws InputError.
void export_playback(App& app, PixelSize size, const ExportOptions& options);

}  // namespace lanewise::ui
