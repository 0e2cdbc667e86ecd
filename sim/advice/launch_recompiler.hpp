#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "sim/scenario/launch_setup.hpp"

namespace lanewise::sim {

/// Returns the index of `file` in Module::files.
std::optional<u32> find_file_index(const ptx::Module& module, const std::filesystem::path& file);

/// Recompiles the kernel of a launch after an edit of its source file or of a header.
class LaunchRecompiler {
 public:
  /// `prepared` must outlive the result. Returns nullopt if `file`, which `prepared` was loaded
  /// from, is not CUDA C++.
  static std::optional<LaunchRecompiler> create(const PreparedLaunch& prepared,
                                                const std::filesystem::path& file,
                                                ptx::CompileOptions options);

  /// Returns the launch with the kernel that results if `edited_file` has its given text, or
  /// nullopt if that does not compile or cannot be launched. May be called concurrently.
  std::optional<Launch> recompile(const ptx::SourceFile& edited_file) const;

 private:
  LaunchRecompiler(const PreparedLaunch& prepared, ptx::SourceFile main_file,
                   ptx::CompileOptions options)
      : prepared_(prepared), main_file_(std::move(main_file)), options_(std::move(options)) {}

  const PreparedLaunch& prepared_;
  ptx::SourceFile main_file_;
  ptx::CompileOptions options_;
};

}  // namespace lanewise::sim
