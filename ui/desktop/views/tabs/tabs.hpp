#pragma once

#include <array>
#include <string_view>

#include "ui/visualization/drawing/geometry.hpp"

namespace lanewise::ui {

class RunSummary;
struct Scene;
struct UiContext;

/// A page of the center panel. tabs.def lists them all.
struct Tab {
  std::string_view title;
  std::string_view tooltip;
  /// `area` is the content area of the panel, whose background is already drawn.
  void (*draw)(const UiContext& ui, const Scene& scene, const RunSummary& summary, Rect area);
};

#define LANEWISE_TAB(name) extern const Tab name;
#include "ui/desktop/views/tabs/tabs.def"
#undef LANEWISE_TAB

inline constexpr std::array kTabs = {
#define LANEWISE_TAB(name) &(name),
#include "ui/desktop/views/tabs/tabs.def"
#undef LANEWISE_TAB
};
static_assert(kTabs.size() <= 9, "the keys 1 to 9 select the tabs");

}  // namespace lanewise::ui
