#pragma once

#include "ui/desktop/views/imgui_backend.hpp"
#include "ui/desktop/views/view_state.hpp"
#include "ui/visualization/components/memory_view.hpp"
#include "ui/visualization/components/widgets.hpp"
#include "ui/visualization/model/session.hpp"

namespace lanewise::ui {

/// What every view of the window uses during one frame.
struct UiContext : Widgets {
  ImGuiBackend& backend;
  Session& session;
  ViewState& view;

  /// Sets the position, width and font of the next ImGui widget.
  void begin_imgui_widget(Rect rect, const TextStyle& style) const;
  void end_imgui_widget() const;
  /// Draws a single-line text input. Returns true when Enter is pressed in it.
  bool draw_text_field(const std::string& name, Rect rect, std::string& text) const;

  /// Returns a view of the scene's arrays that marks the debugger's watchpoints.
  MemoryView make_memory_view(const Scene& scene, const RunSummary& summary) const;
};

}  // namespace lanewise::ui
