#pragma once

#include <string>
#include <vector>

#include "ui/visualization/slides/slide_deck.hpp"

namespace lanewise::ui {

/// Builds an HTML page without scripts, for one or more lessons.
class HandoutBuilder {
 public:
  /// `image_paths` has one entry per slide: the relative path of its image, or an empty string to
  /// omit the slide.
  void add_lesson(const SlideDeck& deck, const std::vector<std::string>& image_paths);
  std::string to_html() const;

 private:
  std::vector<std::string> titles_;
  std::string current_chapter_;
  std::string table_of_contents_;
  std::string body_;
};

}  // namespace lanewise::ui
