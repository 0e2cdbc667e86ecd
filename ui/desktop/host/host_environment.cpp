#include "ui/desktop/host/host_environment.hpp"

#include <cstdlib>

#include "sim/hardware/gpu/gpu_runner.hpp"
#include "support/installation.hpp"

namespace lanewise::ui {

namespace fs = std::filesystem;

fs::path get_state_directory() {
  // The XDG specification requires that a relative path be ignored.
  const char* state_home = std::getenv("XDG_STATE_HOME");
  if (state_home != nullptr && state_home[0] == '/') return fs::path(state_home) / "lanewise";
  const char* home = std::getenv("HOME");
  return home != nullptr && home[0] == '/' ? fs::path(home) / ".local/state/lanewise" : fs::path();
}

GpuRunFunction find_gpu_runner() {
  // /dev/dxg is the GPU device under WSL.
  std::error_code ignored_error;
  if (!fs::exists("/dev/nvidiactl", ignored_error) && !fs::exists("/dev/dxg", ignored_error))
    return {};
  return [](const sim::Variant& variant, const sim::PreparedLaunch& prepared,
            const sim::Machine& finished) {
    sim::require_relocatable(variant, prepared, finished);
    return sim::GpuRunner{get_installed_path("bin/lanewise-gpu")}.run(variant, prepared);
  };
}

}  // namespace lanewise::ui
