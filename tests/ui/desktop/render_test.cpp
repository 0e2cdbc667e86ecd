#include <reproc++/drain.hpp>
#include <reproc++/run.hpp>

#include "support/disk_cache.hpp"
#include "support/environment.hpp"
#include "support/file_io.hpp"
#include "support/temporary_files.hpp"
#include "tests/ui/desktop/ui_test_harness.hpp"

namespace lanewise::ui {
namespace {

struct WindowProcessResult {
  int exit_status = 0;
  std::string standard_error;
};

/// Runs `lanewise-window` with only the cache directory and the sanitizer options in its
/// environment, so it has no display.
WindowProcessResult run_window_process(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), LANEWISE_WINDOW);
  Environment environment = get_current_environment();
  std::erase_if(environment, [](const auto& entry) { return !entry.first.contains("SAN_"); });
  environment["XDG_CACHE_HOME"] = get_cache_directory().parent_path();
  reproc::options options;
  options.env.behavior = reproc::env::empty;
  options.env.extra = environment;
  options.redirect.err.type = reproc::redirect::pipe;
  WindowProcessResult result;
  result.exit_status = reproc::run(arguments, options, reproc::sink::null,
                                   reproc::sink::string(result.standard_error))
                           .first;
  return result;
}

WindowProcessResult run_render_command(const std::filesystem::path& output_path,
                                       std::vector<std::string> options) {
  options.insert(options.begin(), {"render", get_data_path("tour.cu"), "-o", output_path, "--arg",
                                   "in=[32]", "--arg", "out=[64]", "--arg", "count=[1]"});
  return run_window_process(options);
}

TEST_CASE("render writes a PNG of the requested size") {
  const TemporaryDirectory directory;
  const auto file = directory.get_path() / "a picture.PNG";
  const WindowProcessResult result =
      run_render_command(file, {"--step", "finding", "--size", "1024x768"});
  REQUIRE_MESSAGE(result.exit_status == 0, result.standard_error);
  const std::string png = read_bytes(file);
  CHECK(png.substr(1, 3) == "PNG");
  CHECK(png.substr(16, 8) == std::string("\0\0\4\0\0\0\3\0", 8));
}

TEST_CASE("render rejects invalid options and writes no file") {
  const TemporaryDirectory directory;
  const auto check_rejected = [&](const char* name, const std::vector<std::string>& options,
                                  std::string_view expected_error) {
    const WindowProcessResult result = run_render_command(directory.get_path() / name, options);
    CHECK(result.exit_status == 2);
    CHECK_MESSAGE(result.standard_error.contains(expected_error), result.standard_error);
    CHECK(std::filesystem::is_empty(directory.get_path()));
  };
  check_rejected("a.jpg", {}, "end the name in");
  check_rejected("a.png", {"--size", "100000x9"}, "WIDTHxHEIGHT");
  check_rejected("a.png", {"--step", "-1"}, "expected a number");
  check_rejected("a.png", {"--step", "99999"}, "the run ends at step");
  check_rejected("a.png", {"--theme", "blue"}, "--theme");
}

TEST_CASE("view reports an error when there is no display") {
  const WindowProcessResult result = run_window_process({"view"});
  CHECK(result.exit_status == 2);
  CHECK(result.standard_error.contains("there is no display"));
}

TEST_CASE("a captured image has the theme's colors and the top row first") {
  UiTestHarness ui;
  ui.open_scenario(make_tour_scenario());
  const auto read_pixel = [&](std::size_t x, std::size_t y) {
    const Image image = ui.offscreen.capture_image();
    const u8* channels = &image.rgb[3 * (y * image.size.width + x)];
    return static_cast<u32>(channels[0] << 16 | channels[1] << 8 | channels[2]);
  };
  const Rect play_button = ui.get_control_rect("play");
  CHECK(read_pixel(0, 0) == Theme::get_dark().background.rgb);
  CHECK(read_pixel(play_button.x + 5, play_button.get_center().y) == Theme::get_dark().text.rgb);
  ui.press_key(ImGuiKey_T);
  CHECK(read_pixel(0, 0) == Theme::get_light().background.rgb);
}

TEST_CASE("every forum scenario opens from the gallery and can be stepped through") {
  UiTestHarness ui;
  ui.session.load_gallery(LANEWISE_SOURCE_DIR "/scenarios/forum");
  REQUIRE(ui.session.get_gallery_entries().size() >= 5);
  for (const GalleryEntry& entry : ui.session.get_gallery_entries()) {
    CAPTURE(entry.file);
    ui.wait_until_idle();
    ui.click_control("scenario " + entry.file.stem().string());
    REQUIRE(ui.session.get_scenario());
    for (const sim::Variant& variant : entry.scenario->variants) {
      REQUIRE(ui.session.get_variant().name == variant.name);
      REQUIRE_MESSAGE(ui.session.get_output().snapshot, ui.session.get_output().error);
      for (int event = 0; event < 25; ++event) ui.press_key(ImGuiKey_RightArrow);
      for (const sim::ExpectedFinding& expected : variant.expected.findings) {
        const auto& findings = ui.get_summary().findings;
        const auto found = std::ranges::find(findings, expected.kind, &sim::Finding::kind);
        REQUIRE(found != findings.end());
        ui.session.seek_and_animate(found->step);
        ui.wait_until_idle();
        CHECK(ui.get_snapshot().get_category() != EventCategory::Compute);
      }
      ui.press_key(ImGuiKey_End);
      CHECK(ui.get_snapshot().after.get_status() != sim::LaunchStatus::Running);
      ui.press_key(ImGuiKey_V);
    }
    ui.click_control("gallery");
    CHECK_FALSE(ui.session.get_scenario());
  }
}

}  // namespace
}  // namespace lanewise::ui
