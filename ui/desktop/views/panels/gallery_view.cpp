#include <fmt/format.h>

#include "ui/desktop/views/dialogs/dialogs.hpp"
#include "ui/desktop/views/panels/panels.hpp"
#include "ui/visualization/diagrams/diagrams.hpp"
#include "ui/visualization/model/gallery_model.hpp"

namespace lanewise::ui {

namespace {

constexpr float kMinCardWidth = 300;
constexpr float kGalleryCardPitch = 248;
constexpr float kChapterHeight = 40;
/// The width at which a thumbnail's diagram is laid out before scaling.
constexpr float kDiagramLayoutWidth = 600;

void draw_thumbnail(const UiContext& ui, Rect area, const Thumbnail* thumbnail) {
  if (thumbnail == nullptr || !thumbnail->snapshot) {
    const Rect lane_row = Rect::from_center(area.get_center(), 200, 14);
    for (u32 lane = 0; lane < sim::kWarpSize; ++lane) {
      ui.canvas.fill_rect(lane_row.get_column(lane, sim::kWarpSize).inset(1, 0),
                          ui.theme.raised_panel, 1);
    }
    return;
  }
  const Canvas::ClipScope clip(ui.canvas, area.inset(-4, -2));
  const float magnification = area.w / kDiagramLayoutWidth;
  Canvas scaled_canvas = ui.canvas.make_scaled(magnification);
  scaled_canvas.set_mouse_enabled(false);
  HoverState unused_hover;
  // Pass no finding, so that a race is drawn as the access that exposes it: all race diagrams look
  // the same at this size.
  draw_diagram({scaled_canvas, ui.theme, *thumbnail->snapshot, 1, nullptr, {}, unused_hover},
               area * (1 / magnification));
}

void draw_scenario_card(const UiContext& ui, Rect card, std::size_t index) {
  const GalleryEntry& entry = ui.session.get_gallery_entries()[index];
  Rect content = ui.draw_panel(card).inset(2, 2);
  if (index == ui.view.gallery_index || ui.canvas.is_hovered(card)) {
    ui.canvas.stroke_rect(card, ui.theme.get_group_color(0), 10, 2);
  }
  if (!entry.scenario) {
    ui.canvas.draw_paragraph(content, entry.file.filename().string(),
                             {ui.theme.text, 17, FontStyle::Bold}, 8);
    return ui.canvas.draw_paragraph(content, entry.error, {ui.theme.error, 12, FontStyle::Code});
  }
  const sim::Scenario& scenario = *entry.scenario;
  draw_thumbnail(ui, content.cut_top(122, 8), ui.session.get_gallery().request_thumbnail(index));
  ui.canvas.draw_fitted_text(content.cut_top(24, 2),
                             scenario.title.empty() ? scenario.name : scenario.title,
                             {ui.theme.text, 17, FontStyle::Bold}, 13);
  ui.canvas.draw_paragraph(content, scenario.question, {ui.theme.muted_text, 13.5F});
}

bool draw_sidebar_item(const UiContext& ui, Rect row, const std::string& name,
                       std::string_view text, bool is_selected) {
  if (is_selected || ui.canvas.is_hovered(row)) ui.canvas.fill_rect(row, ui.theme.raised_panel, 6);
  ui.canvas.draw_text(row.inset(8, 0), text,
                      {ui.theme.text, 14, is_selected ? FontStyle::Bold : FontStyle::Regular});
  return ui.register_control(name, row);
}

/// Returns the index of the chapter that was clicked, if any.
std::optional<std::size_t> draw_sidebar(const UiContext& ui, Rect area,
                                        std::size_t current_chapter) {
  const GalleryModel& gallery = ui.session.get_gallery();
  area = ui.draw_panel(area).inset(0, 4);
  ui.canvas.draw_text(area.cut_top(38, 2).inset(8, 0), "Lanewise",
                      {ui.theme.text, 30, FontStyle::Bold});
  const Rect logo = area.cut_top(16, 12).inset(8, 0);
  for (u32 lane = 0; lane < sim::kWarpSize; ++lane) {
    Rect box = logo.get_column(lane, sim::kWarpSize).inset(0.8F, 0);
    ui.canvas.fill_rect(lane < 20 ? box.cut_top(10) : box.cut_bottom(10),
                        ui.theme.get_group_color(lane < 20 ? 0 : 1), 1);
  }
  Rect button_row = area.cut_top(32, 4);
  if (ui.draw_text_button("help", button_row.cut_right(32, 6), "?"))
    ui.view.open_overlay(Overlay::Help);
  if (ui.draw_text_button("open", button_row, "Open a file…", true))
    open_file_picker(ui.session, ui.view);
  ui.canvas.draw_text(area.cut_top(20, 8), "or drop one on this window",
                      {ui.theme.muted_text, 12.5F, FontStyle::Regular, TextAlign::Center});

  const std::size_t recent_count = std::min<std::size_t>(gallery.get_recent_files().size(), 5);
  if (recent_count > 0) ui.draw_heading(area.cut_top(24).inset(8, 0), "Recent");
  for (std::size_t i = 0; i < recent_count; ++i) {
    const std::filesystem::path& file = gallery.get_recent_files()[i];
    const Rect row = area.cut_top(24, i + 1 == recent_count ? 8 : 0);
    ui.set_tooltip(row, file.string());
    if (draw_sidebar_item(ui, row, fmt::format("recent {}", i), file.filename().string(), false))
      ui.session.open_file(file);
  }

  std::optional<std::size_t> clicked_chapter;
  const auto& chapters = gallery.get_chapters();
  if (!chapters.empty()) ui.draw_heading(area.cut_top(24).inset(8, 0), "Chapters");
  const float pitch = std::clamp(area.h / std::max<std::size_t>(chapters.size(), 1), 18.0F, 28.0F);
  for (std::size_t i = 0; i < chapters.size() && area.h + 1 >= pitch; ++i) {
    if (draw_sidebar_item(ui, area.cut_top(pitch), "chapter " + chapters[i].title,
                          chapters[i].title, i == current_chapter))
      clicked_chapter = i;
  }
  return clicked_chapter;
}

void draw_status_banner(const UiContext& ui, Rect& area) {
  const StatusMessage& status = ui.session.get_status_message();
  if (ui.session.get_task_runner().find_active_task() != nullptr) {
    const Rect content = ui.draw_panel(area.cut_top(44, 6).inset(6, 0));
    draw_task_progress(ui, Rect::from_center(content.get_center(), 520, content.h));
  } else if (!status.text.empty()) {
    const std::string_view text = std::string_view(status.text).substr(0, 2048);
    const TextStyle style{ui.theme.text, 13, FontStyle::Code};
    const float height =
        style.get_line_height() *
        std::min<std::size_t>(ui.canvas.wrap_text(text, area.w - 36, style).size(), 10);
    Rect box = area.cut_top(height + 20, 6).inset(6, 0);
    ui.canvas.fill_rect(box, ui.theme.make_tint(ui.get_color(status.level)), 10);
    box = box.inset(12, 9);
    ui.canvas.draw_paragraph(box, text, style);
  }
}

}  // namespace

void draw_gallery(const UiContext& ui, Rect area) {
  ViewState& view = ui.view;
  const Rect sidebar = area.cut_left(230, 6);
  area.cut_right(8);
  draw_status_banner(ui, area);
  const auto& entries = ui.session.get_gallery_entries();
  const auto& chapters = ui.session.get_gallery().get_chapters();
  if (entries.empty())
    ui.draw_placeholder(area,
                        "There are no scenarios here.\nOpen a kernel or a program of your own.");

  // Lay out the cards, with y measured from the top of the unscrolled list.
  const auto column_count =
      std::max<std::size_t>(1, static_cast<std::size_t>(area.w / kMinCardWidth));
  std::vector<float> chapter_tops;
  std::vector<Rect> cards;
  float content_height = 0;
  for (const GalleryModel::Chapter& chapter : chapters) {
    chapter_tops.push_back(content_height);
    content_height += kChapterHeight;
    for (std::size_t i = 0; i < chapter.entry_count; ++i) {
      cards.push_back(Rect{area.x, content_height, area.w, kGalleryCardPitch}
                          .get_column(i % column_count, column_count)
                          .inset(6));
      if (i % column_count + 1 == column_count || i + 1 == chapter.entry_count)
        content_height += kGalleryCardPitch;
    }
  }

  float& scroll = view.gallery_scroll;
  const auto current_chapter =
      std::ranges::upper_bound(chapter_tops, scroll + kGalleryCardPitch / 2) -
      chapter_tops.begin() - 1;
  if (const std::optional<std::size_t> chapter = draw_sidebar(ui, sidebar, current_chapter)) {
    scroll = chapter_tops[*chapter];
    view.gallery_index = chapters[*chapter].first_entry;
  }
  if (view.gallery_index < cards.size() &&
      std::exchange(view.scrolled_gallery_index, view.gallery_index) != view.gallery_index) {
    const Rect card = cards[view.gallery_index];
    scroll =
        std::min(std::max(scroll, card.get_bottom() + 6 - area.h), card.y - 6 - kChapterHeight);
  }
  scroll = ui.update_scrollbar(area, scroll, content_height, 80);

  const Canvas::ClipScope clip(ui.canvas, area);
  for (std::size_t i = 0; i < chapters.size(); ++i) {
    ui.canvas.draw_text(
        {area.x + 10, area.y + chapter_tops[i] - scroll + 6, area.w, kChapterHeight - 6},
        chapters[i].title, {ui.theme.text, 20, FontStyle::Bold});
  }
  for (std::size_t i = 0; i < cards.size(); ++i) {
    Rect card = cards[i];
    card.y += area.y - scroll;
    if (card.get_bottom() < area.y || card.y > area.get_bottom()) continue;
    draw_scenario_card(ui, card, i);
    if (ui.register_control("scenario " + entries[i].file.stem().string(), card) &&
        entries[i].scenario) {
      view.gallery_index = i;
      ui.session.open_scenario(*entries[i].scenario);
    }
  }
}

}  // namespace lanewise::ui
