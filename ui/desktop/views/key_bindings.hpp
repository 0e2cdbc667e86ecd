#pragma once

#include <string_view>
#include <vector>

#include "ui/desktop/views/view_state.hpp"

namespace lanewise::ui {

/// Runs the actions bound to the keys pressed in this frame.
void dispatch_key_bindings(Session& session, ViewState& view);
/// Whether an auto-repeating key is held down. ImGui generates repeats only while frames are drawn.
bool is_repeating_key_down();

/// A row of the help dialog. One with no `key_label` is the heading of a section.
struct KeyHelp {
  std::string_view key_label;
  std::string_view description;
};
std::vector<KeyHelp> list_key_help();

}  // namespace lanewise::ui
