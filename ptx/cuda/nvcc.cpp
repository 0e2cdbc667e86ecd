#include "ptx/cuda/nvcc.hpp"

#include <fmt/format.h>

#include "ptx/cuda/child_process.hpp"
#include "ptx/legacy_intrinsics.hpp"
#include "support/file_io.hpp"
#include "support/string_utils.hpp"

namespace lanewise::ptx {

NvccRunner::NvccRunner(const CudaSource& source, std::chrono::milliseconds timeout)
    : source_(source), timeout_(timeout) {
  std::string flags = fmt::format("-iquote {}\n", quote_string(source.path.parent_path().string()));
  for (const std::string& define : source.options.defines)
    flags += quote_string("-D" + define) + '\n';
  for (const auto& include_dir : source.options.include_dirs) {
    flags += quote_string("-I" + include_dir.string()) + '\n';
  }
  write_atomically(get_directory() / "lanewise.flags", flags);
  write_atomically(get_directory() / "lanewise.cu",
                   fmt::format("{}#line 1 {}\n{}\n", make_legacy_intrinsic_macros(source.text),
                               quote_string(source.path.string()), source.text));
}

CompileResult NvccRunner::compile_to_ptx(bool debug) const {
  const std::string output = debug ? "debug.ptx" : "optimized.ptx";
  CompileResult result = run({"-ptx", "-o", output}, debug);
  if (result.succeeded) result.ptx = read_bytes(get_directory() / output);
  return result;
}

CompileResult NvccRunner::run(const std::vector<std::string>& arguments, bool debug) const {
  const Toolkit& toolkit = source_.toolkit;
  std::vector<std::string> command = {
      toolkit.nvcc,        "-arch=compute_90",         debug ? "-G" : "-lineinfo",
      "--extended-lambda", "--expt-relaxed-constexpr", "--disable-warnings",
      "-Xcompiler",        "@lanewise.flags",          "lanewise.cu"};
  if (!toolkit.host_compiler.empty()) command.push_back("-ccbin=" + toolkit.host_compiler.string());
  command.insert(command.end(), arguments.begin(), arguments.end());

  CompilerOutput output = with_error_context(
      source_.path.string(), [&] { return run_compiler(command, get_directory(), timeout_); });
  return {.succeeded = output.succeeded, .log = std::move(output.log)};
}

}  // namespace lanewise::ptx
