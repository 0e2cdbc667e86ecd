#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "ptx/cuda/cuda_source.hpp"
#include "support/temporary_files.hpp"

namespace lanewise::ptx {

/// Runs nvcc on a CudaSource, which takes seconds but accepts any program. nvcc passes its
/// arguments to a shell, so the user's paths and macro definitions are passed to the preprocessor
/// in files instead.
class NvccRunner {
 public:
  /// `source` must outlive this object. A run that exceeds `timeout` throws InputError.
  explicit NvccRunner(const CudaSource& source,
                      std::chrono::milliseconds timeout = kCompilerTimeout);

  /// May be called concurrently.
  CompileResult compile_to_ptx(bool debug) const;

  /// Compiles for compute_90 with the additional `arguments`. Relative paths are resolved against
  /// get_directory().
  CompileResult run(const std::vector<std::string>& arguments, bool debug) const;

  const std::filesystem::path& get_directory() const { return directory_.get_path(); }

 private:
  const CudaSource& source_;
  std::chrono::milliseconds timeout_;
  TemporaryDirectory directory_;
};

}  // namespace lanewise::ptx
