#include "ptx/module_loader.hpp"

#include <atomic>

#include <fmt/format.h>

#include "ptx/parser.hpp"
#include "support/file_io.hpp"
#include "support/input_error.hpp"

namespace lanewise::ptx {
namespace {

std::atomic<SourceCompiler> source_compiler = nullptr;

bool is_ptx_file(const std::filesystem::path& file) {
  return get_lowercase_extension(file) == ".ptx";
}

}  // namespace

SourceCompiler set_source_compiler(SourceCompiler compiler) {
  return source_compiler.exchange(compiler);
}

std::shared_ptr<const Module> load_module_file(const std::filesystem::path& file,
                                               const CompileOptions& options) {
  if (options.unsaved_text) return load_module_from_text(*options.unsaved_text, file, options);
  return load_module_from_text(read_text(file, is_ptx_file(file) ? kMaxFileBytes : kMaxSourceBytes),
                               file, options);
}

std::shared_ptr<const Module> load_module_from_text(std::string text,
                                                    const std::filesystem::path& name,
                                                    const CompileOptions& options) {
  if (is_ptx_file(name)) return std::make_shared<Module>(parse_module(std::move(text), name));
  const SourceCompiler compile = source_compiler;
  if (compile == nullptr) {
    throw InputError(fmt::format(
        "{}: cannot compile CUDA C++: this build of Lanewise has no compiler; pass a .ptx file",
        name.string()));
  }
  return std::make_shared<Module>(compile(std::move(text), name, options));
}

}  // namespace lanewise::ptx
