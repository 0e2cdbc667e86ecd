#include "ptx/cuda/toolkit.hpp"

#include <ranges>
#include <vector>

#include <fmt/format.h>

#include "support/input_error.hpp"

namespace lanewise::ptx {

namespace fs = std::filesystem;

namespace {

/// The newest GCC that CUDA 13's nvcc accepts as its host compiler, and the oldest that is searched
/// for.
constexpr int kMaxGccVersion = 15;
constexpr int kMinGccVersion = 9;

std::vector<fs::path> find_in_path(const std::string& program, std::string_view search_path) {
  std::vector<fs::path> found;
  for (const auto directory : std::views::split(search_path, ':')) {
    const fs::path file = fs::path(std::string_view(directory)) / program;
    if (std::error_code ignored; fs::exists(file, ignored)) found.push_back(fs::absolute(file));
  }
  return found;
}

std::vector<fs::path> get_candidate_roots(Environment& environment) {
  std::vector<fs::path> roots = {environment["CUDA_HOME"], environment["CUDA_PATH"]};
  for (const fs::path& nvcc : find_in_path("nvcc", environment["PATH"]))
    roots.push_back(fs::canonical(nvcc).parent_path().parent_path());
  roots.emplace_back("/usr/local/cuda");
  std::erase(roots, fs::path());
  return roots;
}

}  // namespace

std::string Toolkit::compute_fingerprint() const {
  std::string result;
  for (const fs::path& component : {nvcc, nvrtc, host_compiler, get_ptxas()}) {
    std::error_code ignored;
    result += fmt::format("{} {} {}\n", component.string(), fs::file_size(component, ignored),
                          fs::last_write_time(component, ignored).time_since_epoch().count());
  }
  return result;
}

bool Toolkit::has_nvcc() const {
  std::error_code ignored;
  return fs::exists(nvcc, ignored);
}

void Toolkit::require_nvcc(const fs::path& source) const {
  if (has_nvcc()) return;
  throw InputError(fmt::format(
      "{}: no CUDA Toolkit was found to compile it. Install CUDA 13, which needs no GPU, and put "
      "its nvcc on PATH or set CUDA_HOME; or pass a .ptx file",
      source.string()));
}

Toolkit find_toolkit() {
  Toolkit configured{LANEWISE_NVCC, LANEWISE_NVRTC, LANEWISE_CUDA_INCLUDE, LANEWISE_HOST_COMPILER};
  if (!configured.has_nvcc()) return search_for_toolkit(get_current_environment());
  if (configured.host_compiler.empty())
    configured.host_compiler = find_host_compiler(get_current_environment());
  return configured;
}

fs::path find_host_compiler(Environment environment) {
  if (!environment["NVCC_CCBIN"].empty()) return environment["NVCC_CCBIN"];
  for (int version = kMaxGccVersion; version >= kMinGccVersion; --version) {
    const auto found = find_in_path(fmt::format("g++-{}", version), environment["PATH"]);
    if (!found.empty()) return found.front();
  }
  return {};
}

Toolkit search_for_toolkit(Environment environment) {
  std::error_code ignored;
  for (const fs::path& root : get_candidate_roots(environment)) {
    // NVIDIA's installers and conda put headers and libraries under targets/; other layouts do not.
    const fs::path target = fs::exists(root / "targets/x86_64-linux/include", ignored)
                                ? root / "targets/x86_64-linux"
                                : root;
    if (!fs::exists(target / "include/cuda_runtime.h", ignored)) continue;
    const fs::path library_directory =
        fs::exists(target / "lib64", ignored) ? target / "lib64" : target / "lib";
    return {root / "bin/nvcc", library_directory / "libnvrtc.so.13", target / "include",
            find_host_compiler(environment)};
  }
  return {"/usr/local/cuda/bin/nvcc", "/usr/local/cuda/lib64/libnvrtc.so.13",
          "/usr/local/cuda/include"};
}

}  // namespace lanewise::ptx
