#pragma once

#include <filesystem>
#include <string>

namespace lanewise::ui {

/// Derives the title from the scenario's directory: "Across blocks" for "07_across_blocks".
std::string get_chapter_title(const std::filesystem::path& scenario_file);

}  // namespace lanewise::ui
