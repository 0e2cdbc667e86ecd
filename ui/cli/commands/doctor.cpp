#include <cstdlib>
#include <functional>

#include <fmt/format.h>
#include <reproc++/run.hpp>
#include <tbb/info.h>

#include "ptx/cuda/toolkit.hpp"
#include "sim/check/name_formatting.hpp"
#include "sim/hardware/gpu/gpu_runner.hpp"
#include "support/disk_cache.hpp"
#include "support/file_io.hpp"
#include "support/installation.hpp"
#include "support/string_utils.hpp"
#include "support/temporary_files.hpp"
#include "ui/cli/commands/command.hpp"
#include "ui/common/output/text_output.hpp"

namespace lanewise::ui {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEmptyKernelPtx = R"(.version 8.0
.target sm_75
.address_size 64
.visible .entry nothing() { ret; }
)";
constexpr std::string_view kEmptyKernelSource = "__global__ void nothing() {}\n";
constexpr std::string_view kMainSource =
    "int main() { nothing<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n";

/// Runs `command`. Throws InputError with its output if it fails.
void run_checked(const std::vector<std::string>& command) {
  reproc::options options;
  options.redirect.in.type = reproc::redirect::discard;
  options.redirect.err.type = reproc::redirect::pipe;
  std::string output;
  const auto [status, error] =
      reproc::run(command, options, reproc::sink::string(output), reproc::sink::string(output));
  if (error) throw InputError(fmt::format("cannot start {}: {}", command[0], error.message()));
  if (status != 0) throw InputError(output.substr(output.starts_with("error: ") ? 7 : 0));
}

/// Fails only if a component that is required to check a `.cu` file does not work.
class DoctorCommand {
 public:
  ExitStatus run() {
    check_component("simulator", true, [&] { return probe_simulator(); });
    check_component("kernels in CUDA C++", true, [&] {
      return probe_compiler("kernel.cu", std::string(kEmptyKernelSource),
                            toolkit_.nvcc.parent_path().parent_path());
    });
    check_component("whole programs", true, [&] {
      return probe_compiler("program.cu", std::string(kEmptyKernelSource).append(kMainSource),
                            toolkit_.nvcc);
    });
    check_component("compile cache", false, probe_cache);
    check_component("lessons", false, probe_lessons);
    check_component("window", false, probe_display);
    check_component("rendering", false, [&] {
      run_checked({lanewise_path_, "render", empty_kernel_path_, "--size", "1280x720", "-o",
                   temp_directory_.get_path() / "picture.png"});
      return "PNG, with no display";
    });
    check_component("GIF and MP4", false, [] {
      run_checked({"ffmpeg", "-version"});
      return "ffmpeg";
    });
    check_component("GPU, for verify", false, [&] {
      const sim::Variant variant = sim::make_implicit_scenario(empty_kernel_path_).variants.front();
      return sim::GpuRunner{get_installed_path("bin/lanewise-gpu")}
          .run(variant, sim::prepare_launch(variant.setup))
          .gpu_name;
    });
    return status_;
  }

 private:
  // Prints one result line. `probe` returns a detail text, or throws InputError on failure.
  void check_component(std::string_view component, bool is_required,
                       const std::function<std::string()>& probe) {
    std::string_view status_label = "ok";
    std::string detail;
    try {
      detail = probe();
    } catch (const InputError& error) {
      status_label = is_required ? "FAIL" : "no";
      detail = trim_whitespace(error.what());
      if (is_required) {
        status_ = ExitStatus::Failed;
      } else {
        detail = detail.substr(0, detail.find('\n'));
      }
    }
    write_text(stdout, fmt::format("{:<5}{:<21}{}\n", status_label, component, detail));
  }

  std::string probe_simulator() const {
    constexpr std::array kCpuLevelNames = {"baseline x86-64, which is slow", "AVX2", "AVX-512"};
    write_atomically(empty_kernel_path_, kEmptyKernelPtx);
    run_checked({lanewise_path_, "run", empty_kernel_path_});
    return fmt::format("{}, {}", kCpuLevelNames[static_cast<std::size_t>(sim::detect_cpu_level())],
                       sim::format_count(tbb::info::default_concurrency(), "thread"));
  }

  /// Compiles and runs `source`, and returns `tool_path`. The directory name is unique, so the
  /// compile cache cannot hide a broken compiler.
  std::string probe_compiler(std::string_view file_name, const std::string& source,
                             const fs::path& tool_path) const {
    write_atomically(temp_directory_.get_path() / file_name, source);
    run_checked({lanewise_path_, "run", temp_directory_.get_path() / file_name});
    return tool_path;
  }

  static std::string probe_cache() {
    write_atomically(get_cache_directory() / "README",
                     "Lanewise's compiled kernels. Safe to delete.\n");
    return get_cache_directory();
  }

  static std::string probe_lessons() {
    const fs::path directory = fs::weakly_canonical(get_installed_path("share/lanewise/scenarios"));
    return fmt::format("{} in {}", sim::find_scenarios(directory).size(), directory.string());
  }

  static std::string probe_display() {
    for (const char* variable : {"WAYLAND_DISPLAY", "DISPLAY"}) {
      const char* value = std::getenv(variable);
      if (value != nullptr && *value != '\0') return fmt::format("{} is {}", variable, value);
    }
    throw InputError("neither DISPLAY nor WAYLAND_DISPLAY is set");
  }

  TemporaryDirectory temp_directory_;
  fs::path empty_kernel_path_ = temp_directory_.get_path() / "nothing.ptx";
  fs::path lanewise_path_ = get_installed_path("bin/lanewise");
  ptx::Toolkit toolkit_ = ptx::find_toolkit();
  ExitStatus status_ = ExitStatus::Clean;
};

ExitStatus execute_doctor_command(CommandLineParser& parser, std::span<char*> arguments) {
  return parser.parse(arguments) ? DoctorCommand().run() : ExitStatus::Clean;
}

}  // namespace

const Command kDoctorCommand{"doctor", "Test each component of the installation",
                             execute_doctor_command};

}  // namespace lanewise::ui
