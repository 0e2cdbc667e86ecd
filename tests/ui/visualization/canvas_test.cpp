#include "ui/visualization/drawing/canvas.hpp"

#include <doctest/doctest.h>

#include "tests/ui/visualization/recording_backend.hpp"
#include "ui/visualization/drawing/colormap.hpp"

namespace lanewise::ui {
namespace {

TEST_CASE("a canvas scales layout units and rounds rectangles to pixels") {
  RecordingBackend backend;
  Canvas canvas(backend, 2);
  canvas.fill_rect({1.1F, 2, 10, 0.1F}, {0xFF0000});
  canvas.make_scaled(2).fill_rect({1, 1, 1, 1}, {0x00FF00});
  canvas.fill_rect({0, 0, -1, 5}, {});
  CHECK(backend.commands ==
        std::vector<std::string>{"fill_rect 2 4 20 1 #ff0000 1", "fill_rect 4 4 4 4 #00ff00 1"});
}

TEST_CASE("text is truncated, wrapped or shrunk to fit its area") {
  RecordingBackend backend;
  Canvas canvas(backend, 1);
  const TextStyle style{{}, 20};
  canvas.draw_text({0, 0, 70, 20}, "0123456789", style);
  CHECK(backend.texts.at(0).text == "0123…");
  CHECK(canvas.wrap_text("one two three\nfour", 80, style) ==
        std::vector<std::string_view>{"one two", "three", "four"});
  CHECK(canvas.fit_paragraphs({"0123456789"}, {0, 0, 80, 27}, style, {}).size == 16);
  CHECK(canvas.fit_paragraphs({"01234", "56789"}, {0, 0, 80, 1}, style, {.min_size = 9}).size == 9);
}

TEST_CASE("hit testing respects nested clips, also on a scaled canvas") {
  RecordingBackend backend;
  Canvas canvas(backend, 2, {.position = {100, 100}, .is_clicked = true});
  const Rect everything{0, 0, 500, 500};
  {
    const Canvas::ClipScope outer_clip(canvas, {0, 0, 40, 500});
    const Canvas::ClipScope inner_clip(canvas, everything);
    CHECK_FALSE(canvas.is_hovered(everything));
    CHECK_FALSE(canvas.make_scaled(2).is_clicked(everything));
  }
  CHECK(backend.clip_depth == 0);
  CHECK(canvas.is_clicked({49, 49, 2, 2}));
  CHECK(canvas.make_scaled(2).is_clicked({24, 24, 2, 2}));
  CHECK_FALSE(canvas.is_dragged(everything));
}

TEST_CASE("the colormap is Viridis, clamped at both ends") {
  CHECK(sample_colormap(-1).rgb == 0x440154);
  CHECK(sample_colormap(0.5F).rgb == 0x21918C);
  CHECK(sample_colormap(2).rgb == 0xFDE725);
}

}  // namespace
}  // namespace lanewise::ui
