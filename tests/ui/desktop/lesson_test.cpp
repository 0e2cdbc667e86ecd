#include <thread>

#include "support/environment.hpp"
#include "tests/helpers/scenario_directory.hpp"
#include "tests/ui/desktop/ui_test_harness.hpp"
#include "ui/desktop/export/export.hpp"
#include "ui/visualization/slides/slide_deck.hpp"

namespace lanewise::ui {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;
using test::ScenarioDirectory;
using Kind = Slide::Kind;

constexpr std::string_view kLessonToml = R"(question = "Why <b>?"
answer = "Because & so."
variant = [{ name = "double" }, { name = "triple", args.factor = 3 }]
[[beat]]
on = "launch"
say = "100%s of {threads} threads"
[[beat]]
variant = "triple"
on = "write"
zoom = 0
ask = "What is <written>?"
say = "Lane 3 writes {lane3.value}."
)";

void wait_for_deck(UiTestHarness& ui) {
  while (ui.app.get_presenter().get_deck() == nullptr &&
         ui.app.get_presenter().get_error().empty()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    ui.offscreen.build_frame();
  }
}

const Slide& get_current_slide(UiTestHarness& ui) {
  return ui.app.get_presenter().get_deck()->slides.at(ui.app.get_presenter().get_slide_index());
}

void export_lesson(const fs::path& lesson, const ExportOptions& options) {
  Session session{{load_test_scenario, sim::EnabledChecks::all(), nullptr}};
  session.open_scenario(load_test_scenario(lesson));
  App app(session);
  export_lessons(app, {640, 360}, options);
}

TEST_CASE("Page Up and Page Down navigate a lesson, which resumes at the same slide after Escape") {
  const ScenarioDirectory directory;
  UiTestHarness ui;
  ui.open_scenario(load_test_scenario(directory.write_scale_scenario(kLessonToml)));
  ui.click_control("present");
  wait_for_deck(ui);
  REQUIRE(ui.app.get_presenter().get_deck() != nullptr);
  CHECK(ui.app.get_view_state().is_full_screen);
  CHECK(get_current_slide(ui).kind == Kind::Title);
  ui.press_key(ImGuiKey_PageDown);
  CHECK(get_current_slide(ui).caption == "100%s of 4 threads");
  ui.press_key(ImGuiKey_PageDown);
  CHECK(get_current_slide(ui).kind == Kind::Question);
  ui.press_key(ImGuiKey_PageDown);
  CHECK(get_current_slide(ui).caption == "Lane 3 writes 9.");
  CHECK(ui.app.get_view_state().zoom == LaneZoom{0, 8});
  CHECK(ui.app.get_presenter().get_deck()->runs[1].distinguishing_settings == "factor = 3");

  ui.press_key(ImGuiKey_Escape);
  CHECK_FALSE(ui.app.get_presenter().is_presenting());
  CHECK(ui.session.get_variant().name == "triple");
  CHECK(ui.get_snapshot().get_category() == EventCategory::GlobalAccess);
  ui.press_key(ImGuiKey_V);
  ui.press_key(ImGuiKey_End);
  ui.press_key(ImGuiKey_F5);
  CHECK(ui.app.get_presenter().is_presenting());
  CHECK(get_current_slide(ui).caption == "Lane 3 writes 9.");
  ui.press_key(ImGuiKey_PageUp);
  CHECK(get_current_slide(ui).kind == Kind::Question);

  ui.press_key(ImGuiKey_Escape);
  std::string edited(kLessonToml);
  const fs::path file =
      directory.write_scale_scenario(edited.replace(edited.find("What"), 4, "Which"));
  fs::last_write_time(file, fs::last_write_time(file) + std::chrono::seconds(1));
  ui.press_key(ImGuiKey_F5);
  wait_for_deck(ui);
  CHECK(get_current_slide(ui).caption == "Which is <written>?");
}

TEST_CASE("advancing past the last slide opens the gallery's next lesson") {
  const ScenarioDirectory directory;
  const fs::path second_lesson =
      directory.write_file("second.toml", read_text(directory.write_scale_scenario(kLessonToml)));
  UiTestHarness ui;
  ui.session.load_gallery(directory.get_path());
  ui.press_key(ImGuiKey_F5);
  wait_for_deck(ui);
  ui.press_key(ImGuiKey_End);
  CHECK(get_current_slide(ui).kind == Kind::Answer);
  ui.press_key(ImGuiKey_PageDown);
  wait_for_deck(ui);
  CHECK(ui.app.get_presenter().get_deck()->scenario.file == second_lesson);
}

TEST_CASE("dragging along a slide's timeline does not seek the debugger's run") {
  const ScenarioDirectory directory;
  UiTestHarness ui;
  ui.open_scenario(load_test_scenario(directory.write_scale_scenario(
      "[[beat]]\non = 'write'\nshow = ['timeline']\nsay = 'Written.'\n")));
  ui.press_key(ImGuiKey_F5);
  wait_for_deck(ui);
  ui.press_key(ImGuiKey_PageDown);
  // A slide's timeline is magnified, and reports its rectangle in its own units.
  constexpr float kMagnification = 1.3F;
  ui.click_at(ui.get_control_rect("timeline").get_center() * kMagnification);
  CHECK(ui.get_snapshot().step == 0);
}

TEST_CASE("export writes a PNG per slide, and a handout with HTML-escaped captions") {
  const ScenarioDirectory directory;
  const fs::path lesson = directory.write_scale_scenario(kLessonToml);
  export_lesson(lesson, {directory.get_path() / "slides/"});
  CHECK(std::distance(fs::directory_iterator(directory.get_path() / "slides"), {}) == 5);
  export_lesson(lesson, {directory.get_path() / "one.png", "2"});
  // The sizes are approximate: a few pixels depend on glyph positions in the font atlas.
  CHECK(fs::file_size(directory.get_path() / "one.png") ==
        doctest::Approx(fs::file_size(directory.get_path() / "slides/scale-04.png")).epsilon(0.01));
  CHECK_THROWS_WITH(export_lesson(lesson, {directory.get_path() / "x.png", "3"}),
                    Contains("from 1 to 2"));
  CHECK_THROWS_WITH(export_lesson(lesson, {directory.get_path() / "x.png", "1-2"}),
                    Contains("one beat"));

  export_lesson(lesson, {directory.get_path() / "my notes.html"});
  const std::string html = read_text(directory.get_path() / "my notes.html");
  for (const char* expected_text :
       {"Why &#60;b&#62;?", "What is &#60;written&#62;?", "Lane 3 writes 9.",
        "threadIdx.x &#60; count", "src=\"my%20notes_files/scale-04.png\""}) {
    CHECK_MESSAGE(html.contains(expected_text), expected_text);
  }
  CHECK(fs::exists(directory.get_path() / "my notes_files/scale-04.png"));
}

TEST_CASE("movie export passes the frames to ffmpeg, and reports a missing ffmpeg") {
  const ScenarioDirectory directory;
  const fs::path lesson = directory.write_scale_scenario(kLessonToml);
  const ExportOptions options{directory.get_path() / "a film.gif", "2"};
  // Compile the kernel while the original PATH is still set.
  make_slide_deck(load_test_scenario(lesson));
  const std::string original_path = get_current_environment()["PATH"];
  setenv("PATH", directory.get_path().c_str(), 1);
  CHECK_THROWS_WITH(export_lesson(lesson, options), Contains("need ffmpeg on PATH"));

  // A fake ffmpeg that copies the frame list to the output file.
  fs::permissions(
      directory.write_file("ffmpeg", "#!/bin/sh\n[ $1 = -version ] || /bin/cp frames movie.gif"),
      fs::perms::owner_all);
  CHECK_NOTHROW(export_lesson(lesson, options));
  setenv("PATH", original_path.c_str(), 1);
  const std::string concat_script = read_text(options.output_path);
  CHECK(concat_script.starts_with("file 0.png\nduration 1.75\nfile 1.png\nduration 0.08\n"));
  CHECK(std::ranges::count(concat_script, '\n') > 20);
}

}  // namespace
}  // namespace lanewise::ui
