#include "ui/visualization/model/hardware_badge.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>

namespace lanewise::ui {

using namespace sim;

std::string get_gpu_model_name(const std::string& gpu_name) {
  for (const auto word : std::views::split(gpu_name, ' ')) {
    if (std::ranges::any_of(word, [](u8 c) { return std::isdigit(c) != 0; })) {
      return {word.begin(), word.end()};
    }
  }
  return "GPU";
}

StatusMessage make_hardware_badge(const HardwareComparison& hardware) {
  const std::string model = get_gpu_model_name(hardware.gpu_name);
  switch (hardware.status) {
    case HardwareStatus::Match:
      return {StatusLevel::Success,
              model + (hardware.is_property_only ? ": consistent" : ": match")};
    case HardwareStatus::Mismatch: return {StatusLevel::Error, model + ": mismatch"};
    case HardwareStatus::Stale: return {StatusLevel::Info, model + ": stale record"};
    case HardwareStatus::ModelOnly: return {StatusLevel::Info, "Model only"};
    case HardwareStatus::Missing: break;
  }
  return {StatusLevel::Info, "No GPU record"};
}

}  // namespace lanewise::ui
