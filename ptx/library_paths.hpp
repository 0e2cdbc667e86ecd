#pragma once

#include <string_view>

namespace lanewise::ptx {

/// Whether `path` is a header of the CUDA Toolkit, the host compiler or the system. The path may be
/// one of another machine, with either directory separator.
bool is_library_path(std::string_view path);

}  // namespace lanewise::ptx
