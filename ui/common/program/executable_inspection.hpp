#pragma once

#include <filesystem>

namespace lanewise::ui {

/// Whether `file` is an ELF file or a script with a shebang line.
bool is_executable(const std::filesystem::path& file);

/// Throws InputError if `executable` is linked with a CUDA runtime that the runtime shim cannot
/// replace.
void require_replaceable_runtime(const std::filesystem::path& executable);

}  // namespace lanewise::ui
