#include "ui/visualization/model/chapter_title.hpp"

#include <algorithm>

#include "ui/visualization/model/step_caption.hpp"

namespace lanewise::ui {

std::string get_chapter_title(const std::filesystem::path& scenario_file) {
  std::string name =
      std::filesystem::absolute(scenario_file).lexically_normal().parent_path().filename().string();
  if (const std::size_t prefix_end = name.find_first_not_of("0123456789");
      prefix_end != 0 && prefix_end != std::string::npos && name[prefix_end] == '_') {
    name.erase(0, prefix_end + 1);
  }
  std::ranges::replace(name, '_', ' ');
  return capitalize(name);
}

}  // namespace lanewise::ui
