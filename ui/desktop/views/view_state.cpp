#include "ui/desktop/views/view_state.hpp"

#include <algorithm>
#include <utility>

namespace lanewise::ui {

ViewState::ViewState() = default;
ViewState::~ViewState() = default;

void ViewState::open_overlay(Overlay new_overlay, std::string initial_text) {
  overlay = new_overlay;
  dialog_text = std::move(initial_text);
  dialog_error.clear();
  should_take_focus = true;
  overlay_scroll = 0;
}

sim::WarpId ViewState::get_active_warp(const StepSnapshot& snapshot) const {
  return selected_warp && *selected_warp < snapshot.get_launch().get_warps_per_block()
             ? sim::WarpId{*selected_warp}
             : snapshot.get_actor().warp;
}

float& ViewState::get_tab_scroll() {
  return tab_scroll[std::ranges::find(kTabs, tab) - kTabs.begin()];
}

}  // namespace lanewise::ui
