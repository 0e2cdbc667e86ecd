#include "ui/common/program/runtime_shim.hpp"

#include <string>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "support/input_error.hpp"
#include "support/installation.hpp"

namespace lanewise::ui {
namespace {

namespace fs = std::filesystem;

/// An LD_PRELOAD entry cannot contain a space or a colon, so such a directory is named through a
/// file descriptor, which stays open for the lifetime of this process.
std::string make_preload_path(const fs::path& library) {
  if (library.string().find_first_of(" :") == std::string::npos) return library;
  const int directory_fd = open(library.parent_path().c_str(), O_PATH | O_CLOEXEC);
  if (directory_fd < 0)
    throw InputError(fmt::format("cannot open the directory of {}", library.string()));
  return fmt::format("/proc/{}/fd/{}/{}", getpid(), directory_fd, library.filename().string());
}

}  // namespace

fs::path find_runtime_shim() {
  fs::path library = get_installed_path("lib/lanewise") / kCudaRuntimeSoname;
  if (std::error_code ignored; !fs::exists(library, ignored)) {
    throw InputError(fmt::format("{} is missing; install Lanewise again", library.string()));
  }
  return library;
}

std::vector<fs::path> find_cpp_runtime_libraries() {
  const auto find_library_of_symbol = [](const char* symbol) {
    Dl_info info{};
    dladdr(dlsym(RTLD_NEXT, symbol), &info);
    return fs::path(info.dli_fname != nullptr ? info.dli_fname : "").lexically_normal();
  };
  // In a sanitized build the runtime shim needs ASan, which intercepts the heap only if it is
  // loaded first.
  std::vector<fs::path> libraries = {find_library_of_symbol("__asan_init"),
                                     find_library_of_symbol("__cxa_demangle"),
                                     find_library_of_symbol("_Unwind_Resume")};
  std::erase(libraries, fs::path());
  return libraries;
}

Environment make_shim_environment() {
  static const std::string preload_list = [] {
    std::string paths;
    for (const fs::path& library : find_cpp_runtime_libraries())
      paths += make_preload_path(library) + ":";
    return paths + make_preload_path(find_runtime_shim());
  }();
  Environment environment = get_current_environment();
  std::string& preload = environment["LD_PRELOAD"];
  preload += (preload.empty() ? "" : ":") + preload_list;
  return environment;
}

}  // namespace lanewise::ui
