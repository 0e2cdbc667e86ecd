#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "support/environment.hpp"

namespace lanewise::ptx {

inline constexpr std::chrono::milliseconds kCompilerTimeout = std::chrono::minutes(10);

/// The paths of the CUDA Toolkit. A component that is not installed has a nonexistent path.
struct Toolkit {
  std::filesystem::path nvcc;
  std::filesystem::path nvrtc;
  std::filesystem::path include_dir;
  /// If empty, nvcc selects the host compiler.
  std::filesystem::path host_compiler;

  std::filesystem::path get_ptxas() const { return nvcc.parent_path() / "ptxas"; }
  /// Returns a string that changes whenever the toolkit does.
  std::string compute_fingerprint() const;
  bool has_nvcc() const;
  /// If nvcc is missing, throws an InputError that explains how to install a toolkit to compile
  /// `source`.
  void require_nvcc(const std::filesystem::path& source) const;
};

/// Returns the toolkit that Lanewise was built with or, if that no longer exists, the result of
/// search_for_toolkit.
Toolkit find_toolkit();

/// Returns the first toolkit at $CUDA_HOME, $CUDA_PATH, an nvcc on $PATH or /usr/local/cuda.
Toolkit search_for_toolkit(Environment environment);

/// Returns $NVCC_CCBIN, or the newest `g++-N` on $PATH that nvcc accepts, or an empty path. The
/// unversioned `g++` may be too new.
std::filesystem::path find_host_compiler(Environment environment);

}  // namespace lanewise::ptx
