#pragma once

#include <memory>

#include "ui/desktop/views/ui_context.hpp"

namespace lanewise::ui {

struct Slide;
struct SlideDeck;

/// Presents a lesson as slides. It keeps the current slide while the user is in the debugger.
class Presenter {
 public:
  explicit Presenter(Session& session) : session_(session) {}

  /// Whether slides are shown in place of the debugger.
  bool is_presenting() const { return is_presenting_; }
  bool is_animating() const {
    return is_presenting_ && (deck_task_.is_pending() || animation_time_ < 1);
  }
  /// Null while the deck is being built, and after an error.
  const SlideDeck* get_deck() const { return deck_.get(); }
  const std::string& get_error() const { return error_; }
  std::size_t get_slide_index() const { return slide_index_; }

  /// Resumes at the current slide if `scenario` is the same lesson, and otherwise starts at the
  /// first. The lesson is reloaded if its file has changed.
  void present_lesson(const sim::Scenario& scenario);
  void present_deck(std::shared_ptr<const SlideDeck> deck);
  void go_to_slide(std::size_t slide_index, float animation_time = 1);
  /// Stepping past the last slide starts the gallery's next lesson.
  void step_slide(Direction direction);
  /// Stops presenting, and opens the slide's variant and step in the debugger.
  void exit_to_debugger();

  /// Handles this frame's keys and advances the animation. Returns false if not presenting, in
  /// which case the caller handles the keys.
  bool update(ViewState& view, float elapsed_seconds);
  void draw(const UiContext& ui, Rect window, HoverState& hover);

  /// Omits the heading and the caption, for a handout that has them as text.
  bool draws_body_only = false;

 private:
  void handle_keys(ViewState& view);

  Session& session_;
  std::filesystem::path scenario_file_;
  std::filesystem::file_time_type last_write_time_;
  TaskSlot deck_task_;
  std::shared_ptr<const SlideDeck> deck_;
  std::string error_;
  std::size_t slide_index_ = 0;
  /// The progress of the slide's animation, from 0 to 1.
  float animation_time_ = 1;
  bool is_presenting_ = false;
  bool is_blank_ = false;
  /// The slide whose zoom and array were last copied to the `ViewState`.
  const Slide* applied_slide_ = nullptr;
};

}  // namespace lanewise::ui
