#include "ui/desktop/export/movie_writer.hpp"

#include <numeric>

#include <fmt/format.h>
#include <reproc++/run.hpp>

#include "support/input_error.hpp"

namespace lanewise::ui {

namespace {

/// Flat colors need no dithering, which would also hurt compression.
constexpr const char* kGifFilter =
    "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none:diff_mode=rectangle";
/// Video players require even dimensions and this pixel format.
constexpr const char* kMp4Filter = "fps=25,pad=ceil(iw/2)*2:ceil(ih/2)*2,format=yuv420p";

}  // namespace

MovieWriter::MovieWriter(std::filesystem::path file) : file_(std::move(file)) {
  run_ffmpeg({"-version"});
}

float MovieWriter::get_frame_seconds() const { return is_gif() ? 0.08F : 0.04F; }

void MovieWriter::add_frame(Image frame, float duration_seconds) {
  if (frame.rgb != last_frame_.rgb) {
    write_atomically(frame_directory_.get_path() / fmt::format("{}.png", frame_durations_.size()),
                     frame.encode_png());
    frame_durations_.push_back(0);
    last_frame_ = std::move(frame);
  }
  frame_durations_.back() += duration_seconds;
}

void MovieWriter::save() {
  std::string concat_script;
  for (std::size_t index = 0; index < frame_durations_.size(); ++index) {
    concat_script += fmt::format("file {}.png\nduration {:.2f}\n", index, frame_durations_[index]);
  }
  // A duration takes effect only when another entry follows it.
  concat_script += fmt::format("file {}.png\n", frame_durations_.size() - 1);
  write_atomically(frame_directory_.get_path() / "frames", concat_script);
  const std::string encoded_file_name = "movie" + get_lowercase_extension(file_);
  // The repeated entry would lengthen an MP4, so it is trimmed; a GIF needs it.
  const float total_seconds =
      std::accumulate(frame_durations_.begin(), frame_durations_.end(), is_gif() ? 1.0F : 0.0F);
  run_ffmpeg({"-nostdin", "-loglevel", "error", "-f", "concat", "-i", "frames", "-vf",
              is_gif() ? kGifFilter : kMp4Filter, "-t", fmt::format("{:.2f}", total_seconds),
              encoded_file_name});
  write_atomically(file_,
                   read_bytes(frame_directory_.get_path() / encoded_file_name, ~std::size_t{0}));
}

void MovieWriter::run_ffmpeg(const std::vector<std::string>& arguments) const {
  std::vector<std::string> command = {"ffmpeg"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  reproc::options options;
  options.working_directory = frame_directory_.get_path().c_str();
  options.redirect.in.type = reproc::redirect::discard;
  options.redirect.err.type = reproc::redirect::pipe;
  std::string log;
  reproc::sink::string sink(log);
  const auto [status, error] = reproc::run(command, options, reproc::sink::null, sink);
  if (error) {
    throw InputError(fmt::format(
        "{}: GIF and MP4 need ffmpeg on PATH ({}). Install it with `apt install ffmpeg` or `pixi "
        "global install ffmpeg`; PNG and HTML need nothing more",
        file_.string(), error.message()));
  }
  if (status != 0)
    throw InputError(
        fmt::format("{}: ffmpeg failed with exit status {}:\n{}", file_.string(), status, log));
}

}  // namespace lanewise::ui
