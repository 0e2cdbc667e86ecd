#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ptx/module.hpp"

namespace lanewise::ptx {

struct CompileOptions {
  /// The arguments of -D: "NAME" or "NAME=VALUE".
  std::vector<std::string> defines;
  std::vector<std::filesystem::path> include_dirs;
  /// Compile without optimization, as nvcc -G does.
  bool debug = false;
  /// Recover the source names and types of arrays and parameters. This requires a second
  /// compilation.
  bool with_declarations = true;
  /// If set, the editor's unsaved text, which is used instead of the content of the file.
  std::shared_ptr<const std::string> unsaved_text;
  /// The module compiled from the file before an edit. Reusing its declarations may avoid a slow
  /// second compilation.
  std::shared_ptr<const Module> previous_module;
  /// If set, a user header whose text is used instead of the content of its file.
  std::optional<SourceFile> edited_header;
};

/// Compiles `text`, the CUDA C++ content of the file `name`. It must be thread-safe. Throws
/// CompileError if the source is invalid, and InputError for any other failure.
using SourceCompiler = Module (*)(std::string text, const std::filesystem::path& name,
                                  const CompileOptions& options);

/// Sets the compiler of this process, and returns the previous one. Initially there is none, and
/// only PTX can be loaded. ptx/cuda/toolkit_compiler.hpp has the one that uses the CUDA Toolkit.
SourceCompiler set_source_compiler(SourceCompiler compiler);

/// Parses a .ptx file, or compiles any other file as CUDA C++. Throws InputError.
std::shared_ptr<const Module> load_module_file(const std::filesystem::path& file,
                                               const CompileOptions& options = {});

/// Like load_module_file, for `text` that need not be on disk. It is treated as the content of the
/// file `name`.
std::shared_ptr<const Module> load_module_from_text(std::string text,
                                                    const std::filesystem::path& name,
                                                    const CompileOptions& options = {});

}  // namespace lanewise::ptx
