#include "ptx/library_paths.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>
#include <string>

#include <fnmatch.h>

namespace lanewise::ptx {
namespace {

// In these glob patterns, `*` also matches a slash, unless the pattern is an absolute path.

constexpr auto kHostIncludeRoots =
    std::to_array({"/usr/include", "*/sysroot/usr/include", "*/lib/gcc/*/[0-9]*/include",
                   "*/lib/clang/[0-9]*/include", "*/VC/Tools/MSVC/*/include"});

/// The include roots that NVIDIA's installers, conda and pip create.
constexpr auto kToolkitIncludeRoots =
    std::to_array({"*/targets/x86_64-linux/include", "*/targets/aarch64-linux/include",
                   "*/targets/sbsa-linux/include", "*/targets/ppc64le-linux/include",
                   "/usr/local/cuda/include", "/usr/local/cuda-[0-9]*/include", "/opt/cuda/include",
                   "*/NVIDIA GPU Computing Toolkit/CUDA/*/include", "*-packages/nvidia/*/include"});

/// The headers with device code of the toolkit and of the C++ standard library, relative to an
/// include root. They identify an installation at any other location.
// clang-format off
constexpr auto kLibraryHeaders = std::to_array({
    "c++/[0-9]*/*", "c++/v1/*",
    "cccl/cub/*", "cccl/cuda/*", "cccl/thrust/*", "cub/*.cuh", "thrust/*.h", "thrust/*.inl",
    "cuda/std/*", "cuda/__*", "cuda/atomic", "cuda/barrier", "cuda/pipeline",
    "cooperative_groups.h", "cooperative_groups/*.h",
    "crt/device_*functions.h*", "crt/math_functions.h*", "crt/mma.h*", "crt/sm_[0-9]*_rt.h*",
    "cuda_awbarrier*.h", "cuda_bf16.h*", "cuda_fp[468].h*", "cuda_fp16.h*", "cuComplex.h",
    "cuda_pipeline.h", "cuda_pipeline_helpers.h", "cuda_pipeline_primitives.h",
    "device_atomic_functions.h*", "sm_[0-9][0-9]_atomic_functions.h*",
    "sm_[0-9][0-9]_intrinsics.h*", "vector_functions.hpp"});
// clang-format on

bool matches_any(std::span<const char* const> patterns, const std::filesystem::path& path) {
  return std::ranges::any_of(patterns, [&](const char* pattern) {
    return fnmatch(pattern, path.c_str(), pattern[0] == '/' ? FNM_PATHNAME : 0) == 0;
  });
}

/// A directory of this machine is classified by its content, and any other by its path.
bool is_toolkit_include_root(const std::filesystem::path& directory) {
  std::error_code ignored;
  if (!is_directory(directory, ignored)) return matches_any(kToolkitIncludeRoots, directory);
  return exists(directory / "cuda_runtime.h", ignored) &&
         exists(directory / "driver_types.h", ignored);
}

}  // namespace

bool is_library_path(std::string_view path) {
  std::string generic_path(path);
  std::ranges::replace(generic_path, '\\', '/');
  const auto file = std::filesystem::path(generic_path).lexically_normal();
  for (auto root = file.parent_path(); root.has_relative_path(); root = root.parent_path()) {
    if (root.filename() != "include") continue;
    if (matches_any(kHostIncludeRoots, root) ||
        matches_any(kLibraryHeaders, file.lexically_relative(root)) ||
        is_toolkit_include_root(root)) {
      return true;
    }
  }
  return file.filename() == "__nv_nvrtc_builtin_header.h";
}

}  // namespace lanewise::ptx
