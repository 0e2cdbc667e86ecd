#pragma once

#include "ptx/cuda/cuda_source.hpp"
#include "support/temporary_files.hpp"

namespace lanewise::ptx {

/// A temporary copy of a source's user headers, in which `options.edited_header` has its edited
/// text. The compilers can read a header only from disk.
class SourceOverlay {
 public:
  /// Throws InputError.
  explicit SourceOverlay(const CudaSource& source);

  /// A source that includes the copies. Its line information has the original paths.
  const CudaSource& get_source() const { return source_; }

 private:
  std::filesystem::path get_overlay_path(const std::filesystem::path& original) const;

  TemporaryDirectory directory_;
  CudaSource source_;
};

}  // namespace lanewise::ptx
