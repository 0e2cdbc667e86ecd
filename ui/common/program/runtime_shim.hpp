#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "support/environment.hpp"

namespace lanewise::ui {

inline constexpr std::string_view kCudaRuntimeSoname = "libcudart.so.13";
/// nvcc links these libraries together with its static runtime, so programs rely on them.
inline constexpr const char* kSystemLibrariesFlag = "--library=pthread,rt,dl";
/// Line tables for host code, so that the runtime shim can give the line of a call or an access.
inline constexpr const char* kHostLineInfoFlag = "-Xcompiler=-g1";

/// Returns the path of the runtime shim, Lanewise's libcudart.so.13. Throws InputError if it is
/// missing.
std::filesystem::path find_runtime_shim();

/// Returns the libstdc++ and libgcc that the runtime shim needs, which may be newer than the
/// system's.
std::vector<std::filesystem::path> find_cpp_runtime_libraries();

/// Returns this process's environment with LD_PRELOAD extended, so that a child process loads the
/// runtime shim instead of the real runtime, regardless of its rpath.
Environment make_shim_environment();

}  // namespace lanewise::ui
