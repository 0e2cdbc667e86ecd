#pragma once

#include <filesystem>
#include <string>

#include "support/file_io.hpp"
#include "support/temporary_files.hpp"
#include "ui/desktop/host/image.hpp"

namespace lanewise::ui {

/// Encodes a GIF or an MP4, according to the file extension, with the ffmpeg on PATH.
class MovieWriter {
 public:
  /// Throws InputError if ffmpeg is not found.
  explicit MovieWriter(std::filesystem::path file);

  /// The time between frames of an animation.
  float get_frame_seconds() const;
  void add_frame(Image frame, float duration_seconds);
  /// Throws InputError.
  void save();

 private:
  bool is_gif() const { return get_lowercase_extension(file_) == ".gif"; }
  void run_ffmpeg(const std::vector<std::string>& arguments) const;

  std::filesystem::path file_;
  TemporaryDirectory frame_directory_;
  /// The duration of each frame in seconds. A frame equal to the previous one only extends its
  /// duration.
  std::vector<float> frame_durations_;
  Image last_frame_;
};

}  // namespace lanewise::ui
