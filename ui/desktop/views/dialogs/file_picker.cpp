
#include <algorithm>

#include <imgui.h>

#include "support/file_io.hpp"
#include "support/string_utils.hpp"
#include "ui/desktop/views/dialogs/dialog_frame.hpp"
#include "ui/desktop/views/dialogs/dialogs.hpp"

namespace lanewise::ui {

namespace fs = std::filesystem;

namespace {

constexpr std::size_t kMaxListedFiles = 10'000;

bool can_open(const fs::directory_entry& entry) {
  constexpr std::array kExtensions = {".cu", ".ptx", ".toml", ".lwr"};
  std::error_code ignored_error;
  return std::ranges::contains(kExtensions, get_lowercase_extension(entry.path())) ||
         (entry.status(ignored_error).permissions() & fs::perms::owner_exec) != fs::perms::none;
}

void browse_directory(ViewState& view, const fs::path& directory) {
  std::error_code error;
  FilePickerState picker{fs::weakly_canonical(fs::absolute(directory, error), error)};
  for (fs::directory_iterator it(picker.directory, error), end;
       !error && it != end && picker.entries.size() < kMaxListedFiles; it.increment(error)) {
    std::error_code ignored_error;
    const std::string name = it->path().filename();
    const bool is_directory = it->is_directory(ignored_error);
    if (!name.starts_with('.') && (is_directory || can_open(*it)))
      picker.entries.emplace_back(name, is_directory);
  }
  std::ranges::sort(picker.entries, {},
                    [](const auto& entry) { return std::pair(!entry.second, entry.first); });
  if (picker.directory.has_relative_path())
    picker.entries.insert(picker.entries.begin(), {"..", true});
  view.open_overlay(Overlay::FilePicker);
  if (error) view.dialog_error = error.message();
  view.file_picker = std::move(picker);
}

void open_path(const UiContext& ui, const fs::path& path) {
  std::error_code ignored_error;
  if (fs::is_directory(path, ignored_error)) return browse_directory(ui.view, path);
  if (!fs::exists(path, ignored_error)) {
    ui.view.dialog_error = "No such file or directory: " + path.string();
    ui.view.should_take_focus = true;
    return;
  }
  ui.view.overlay = Overlay::None;
  ui.session.open_file(path);
}

}  // namespace

void open_file_picker(const Session& session, ViewState& view) {
  fs::path directory = view.file_picker.directory.empty() ? "." : view.file_picker.directory;
  if (session.get_scenario() && session.get_scenario()->is_implicit) {
    directory = fs::absolute(session.get_scenario()->file).parent_path();
  }
  browse_directory(view, directory);
}

void draw_file_picker(const UiContext& ui, Rect window) {
  constexpr float kRowHeight = 26;
  ViewState& view = ui.view;
  FilePickerState& picker = view.file_picker;
  Rect area = draw_dialog_frame(ui, window, {680, 580},
                                "Open a kernel, a program, a scenario or a recording");
  ui.canvas.draw_fitted_text(area.cut_top(20, 4), picker.directory.string(),
                             {ui.theme.muted_text, 13, FontStyle::Code}, 10);
  const std::string previous_text = view.dialog_text;
  // ImGui keeps its own copy of a focused field's text, so each directory gets a new widget ID.
  ImGui::PushID(picker.directory.c_str());
  bool is_confirmed = ui.draw_text_field("file name", area.cut_top(30, 8), view.dialog_text);
  ImGui::PopID();
  is_confirmed |= draw_dialog_buttons(ui, area.cut_bottom(30, 10), "Open");

  // The typed text filters the list, or is itself a path.
  std::vector<std::pair<std::string, bool>> matching_entries;
  std::ranges::copy_if(
      picker.entries, std::back_inserter(matching_entries), [&](const auto& entry) {
        return to_lower_case(entry.first).contains(to_lower_case(view.dialog_text));
      });
  const int selection_delta =
      int{ImGui::IsKeyPressed(ImGuiKey_DownArrow)} - int{ImGui::IsKeyPressed(ImGuiKey_UpArrow)};
  if (view.dialog_text != previous_text || matching_entries.empty()) {
    picker.selected_index = 0;
  } else if (selection_delta != 0) {
    picker.selected_index = (picker.selected_index + matching_entries.size() + selection_delta) %
                            matching_entries.size();
    view.overlay_scroll = kRowHeight * picker.selected_index - area.h / 2;
  }
  view.overlay_scroll =
      ui.update_scrollbar(area, view.overlay_scroll, kRowHeight * matching_entries.size());

  std::optional<fs::path> selected_path;
  std::error_code ignored_error;
  const bool is_typed_path =
      matching_entries.empty() ||
      (!view.dialog_text.empty() && fs::exists(picker.directory / view.dialog_text, ignored_error));
  if (is_confirmed)
    selected_path =
        picker.directory /
        (is_typed_path ? view.dialog_text : matching_entries[picker.selected_index].first);
  const Canvas::ClipScope clip(ui.canvas, area);
  for (auto i = static_cast<std::size_t>(view.overlay_scroll / kRowHeight);
       i < matching_entries.size(); ++i) {
    const auto& [name, is_directory] = matching_entries[i];
    const Rect row{area.x, area.y + kRowHeight * i - view.overlay_scroll, area.w, kRowHeight};
    if (row.y > area.get_bottom()) break;
    if (i == picker.selected_index || ui.canvas.is_hovered(row))
      ui.canvas.fill_rect(row, ui.theme.raised_panel, 5);
    ui.canvas.draw_text(row.inset(10, 0), is_directory ? name + "/" : name,
                        {is_directory ? ui.theme.muted_text : ui.theme.text, 14,
                         is_directory ? FontStyle::Code : FontStyle::CodeBold});
    if (ui.register_control("file " + name, row)) selected_path = picker.directory / name;
  }
  if (selected_path) open_path(ui, *selected_path);
}

}  // namespace lanewise::ui
