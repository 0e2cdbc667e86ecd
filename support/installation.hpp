#pragma once

#include <filesystem>
#include <string_view>

namespace lanewise {

/// Resolves `relative_path`, such as "share/lanewise/scenarios", against the installation prefix of
/// this executable. The build directory has the same layout.
inline std::filesystem::path get_installed_path(std::string_view relative_path) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
         relative_path;
}

}  // namespace lanewise
