// Measures the response latency of the window. docs/window.md has the results.

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <random>

#include <fmt/format.h>
#include <sys/resource.h>

#include "ptx/cuda/toolkit_compiler.hpp"
#include "support/file_io.hpp"
#include "support/input_error.hpp"
#include "support/temporary_files.hpp"
#include "ui/desktop/host/offscreen_renderer.hpp"
#include "ui/desktop/host/session_setup.hpp"
#include "ui/desktop/views/actions.hpp"
#include "ui/desktop/views/app.hpp"
#include "ui/visualization/model/source_editor.hpp"

namespace lanewise::ui {
namespace {

namespace fs = std::filesystem;

/// Wall-clock and CPU times in milliseconds. CPU time includes child processes.
class LatencySamples {
 public:
  template <class Callback>
  void measure(const Callback& callback) {
    const auto start = std::chrono::steady_clock::now();
    const double cpu_start_ms = get_cpu_time_ms();
    callback();
    cpu_ms_.push_back(get_cpu_time_ms() - cpu_start_ms);
    wall_ms_.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
  }

  void print(std::string_view label) {
    std::ranges::sort(wall_ms_);
    std::ranges::sort(cpu_ms_);
    fmt::print("{:<44} {:>9.1f} {:>9.1f} {:>9.1f} {:>9.1f}\n", label, wall_ms_[wall_ms_.size() / 2],
               wall_ms_.back(), cpu_ms_[cpu_ms_.size() / 2], cpu_ms_.back());
    std::fflush(stdout);
  }

 private:
  static double get_cpu_time_ms() {
    rusage children{};
    getrusage(RUSAGE_CHILDREN, &children);
    const auto to_milliseconds = [](timeval time) {
      return 1e3 * time.tv_sec + 1e-3 * time.tv_usec;
    };
    return 1e3 * std::clock() / CLOCKS_PER_SEC + to_milliseconds(children.ru_utime) +
           to_milliseconds(children.ru_stime);
  }

  std::vector<double> wall_ms_;
  std::vector<double> cpu_ms_;
};

sim::Scenario make_scenario(const char* kernel, sim::Dim3 grid, sim::Dim3 block,
                            const std::vector<std::string>& arguments) {
  sim::Scenario scenario =
      sim::make_implicit_scenario(LANEWISE_SOURCE_DIR "/tests/bench/window/kernels.cu");
  sim::LaunchSetup& setup = scenario.variants[0].setup;
  setup.kernel_name = kernel;
  setup.grid = grid;
  setup.block = block;
  for (const std::string& argument : arguments)
    setup.arguments.push_back(sim::parse_argument(argument));
  return scenario;
}

sim::Scenario make_matmul_scenario(u32 n) {
  const std::string matrix = fmt::format("[{}]:i%7", n * n);
  return make_scenario("multiply", {n / 32, n / 32}, {32, 32},
                       {matrix, matrix, matrix, fmt::to_string(n)});
}

void open_and_wait(Session& session, const sim::Scenario& scenario, bool wait_for_summary = true) {
  session.open_scenario(scenario);
  session.wait_until_idle(wait_for_summary);
  if (!session.get_output().snapshot) throw InputError(session.get_output().error);
}

void measure_frames() {
  Session session(make_session_settings({}));
  App app(session);
  OffscreenRenderer offscreen(app, {1920, 1080});
  open_and_wait(session, make_matmul_scenario(128));
  for (const Tab* tab : kTabs) {
    LatencySamples frames;
    session.seek(0);
    // Each frame is built twice, because the first build may rasterize glyphs that are then cached.
    for (int event = 0; event < 150; ++event) {
      session.step_by(Direction::Forward, StepGranularity::Event);
      if (tab == &kHistoryTab) show_hovered_value_history(session, app.get_view_state(), {});
      session.wait_until_idle();
      app.get_view_state().tab = tab;
      session.set_animation_time(0.5F);
      offscreen.build_frame();
      frames.measure([&] { offscreen.build_frame(); });
    }
    frames.print(fmt::format("frame of 1,024 threads: {}", tab->title));
  }
}

void measure_time_travel(std::string_view name, const sim::Scenario& scenario) {
  Session session(make_session_settings({}));
  LatencySamples initial_run;
  initial_run.measure([&] { open_and_wait(session, scenario); });
  const std::shared_ptr<const RunSummary> summary = session.get_output().summary;
  initial_run.print(fmt::format("{}: run and check {} steps", name, summary->step_count));

  std::mt19937_64 random(summary->step_count);
  LatencySamples seeks;
  LatencySamples steps;
  const auto step_back = [&](StepGranularity stride) {
    steps.measure([&] {
      session.step_by(Direction::Backward, stride);
      session.wait_until_idle();
    });
  };
  for (int i = 0; i < 60; ++i) {
    seeks.measure([&] {
      session.seek(random() % summary->step_count);
      session.wait_until_idle();
    });
    step_back(StepGranularity::Instruction);
    step_back(StepGranularity::Event);
    // The worst case for stepping back is just after a checkpoint.
    session.seek(summary->checkpoints.interval_steps *
                     (1 + random() % (summary->checkpoints.states.size() - 1)) +
                 1);
    session.wait_until_idle();
    step_back(StepGranularity::Instruction);
  }
  seeks.print(fmt::format("{}: seek", name));
  steps.print(fmt::format("{}: step back", name));
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{:<44} {:>9} MB\n", "peak memory so far", usage.ru_maxrss / 1024);
}

void measure_opening(const fs::path& temp_directory) {
  const std::vector<fs::path> lessons = sim::find_scenarios(LANEWISE_SOURCE_DIR "/scenarios");
  LatencySamples opening;
  for (const fs::path& lesson : lessons) {
    opening.measure([&] {
      Session session(make_session_settings({}));
      App app(session);
      OffscreenRenderer offscreen(app, {});
      open_and_wait(session, sim::load_scenario(lesson), false);
      offscreen.build_frame();
      offscreen.capture_image();
    });
  }
  opening.print("first frame of a lesson");

  sim::Scenario scenario = make_matmul_scenario(32);
  const std::string text = read_text(scenario.file);
  scenario.file = scenario.variants[0].setup.source = temp_directory / "kernels.cu";
  write_atomically(scenario.file, text);
  Session session(make_session_settings({}));
  open_and_wait(session, scenario);
  LatencySamples edits;
  for (int i = 1; i <= 8; ++i) {
    std::string edited = text;
    edited.replace(edited.find("sum = 0"), 7, fmt::format("sum = {}", i));
    edits.measure([&] {
      session.get_editor().set_text_and_rerun(edited);
      session.wait_until_idle();
    });
  }
  edits.print("from an edit to its findings");
}

}  // namespace
}  // namespace lanewise::ui

int main(int argc, char** argv) {
  using namespace lanewise::ui;
  const auto is_selected = [&](std::string_view benchmark_name) {
    return argc < 2 || argv[1] == benchmark_name;
  };
  try {
    lanewise::ptx::set_source_compiler(lanewise::ptx::compile_with_toolkit);
    const lanewise::TemporaryDirectory temp_directory;
    setenv("XDG_CACHE_HOME", temp_directory.get_path().c_str(), 1);
    fmt::print("{:<44} {:>9} {:>9} {:>9} {:>9}\n", "milliseconds", "median", "worst", "CPU med.",
               "CPU worst");
    if (is_selected("opening")) measure_opening(temp_directory.get_path());
    if (is_selected("frames")) measure_frames();
    if (is_selected("travel")) {
      measure_time_travel("multiply", make_matmul_scenario(992));
      measure_time_travel("rewrite",
                          make_scenario("rewrite", {1U << 16U}, {256}, {"[16777216]:i%7", "36"}));
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lanewise-window-bench: %s\n", error.what());
    return 2;
  }
}
