#pragma once

#include <filesystem>

/// The temporary files and directories of this process, which must be deleted if a signal
/// terminates it.
namespace lanewise::temp_file_registry {

void register_temp_path(const std::filesystem::path& path);
/// Deletes `path` recursively, if it still exists, and unregisters it.
void remove_temp_path(const std::filesystem::path& path);
/// Call only just before the process exits: the registry stays locked, so later calls to the
/// functions above block forever.
void remove_all_temp_paths();

}  // namespace lanewise::temp_file_registry
