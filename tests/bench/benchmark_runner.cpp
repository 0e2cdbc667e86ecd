#include "tests/bench/benchmark_runner.hpp"

#include <fstream>
#include <sstream>

#include <fmt/ranges.h>
#include <reproc++/drain.hpp>
#include <reproc++/reproc.hpp>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

namespace lanewise::bench {
namespace {

namespace fs = std::filesystem;

bool is_smt_sibling(int cpu) {
  int first_sibling = cpu;
  std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >>
      first_sibling;
  return first_sibling != cpu;
}

double to_seconds(const timeval& value) {
  return static_cast<double>(value.tv_sec) + 1e-6 * static_cast<double>(value.tv_usec);
}

}  // namespace

CommandLine operator+(CommandLine first, const CommandLine& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

double compute_median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

BenchmarkRunner::BenchmarkRunner(fs::path source_directory)
    : source_directory_(std::move(source_directory)),
      binary_directory_(fs::read_symlink("/proc/self/exe").parent_path()) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpu_ids_.push_back(cpu);
  }
  std::ranges::stable_sort(cpu_ids_, {}, is_smt_sibling);
}

CommandTiming BenchmarkRunner::time_once(const CommandLine& command, unsigned core_count) const {
  // The child process inherits this affinity.
  cpu_set_t affinity;
  CPU_ZERO(&affinity);
  for (unsigned index = 0; index < cpu_ids_.size() && (core_count == 0 || index < core_count);
       ++index) {
    CPU_SET(cpu_ids_[index], &affinity);
  }
  sched_setaffinity(0, sizeof affinity, &affinity);

  reproc::options options;
  options.working_directory = source_directory_.c_str();
  options.redirect.err.type = reproc::redirect::pipe;
  reproc::process process;
  std::string output;
  std::string errors;
  rusage usage{};
  int status = -1;
  const Seconds elapsed = measure_seconds([&] {
    if (const std::error_code error = process.start(command, options)) {
      errors = error.message();
      return;
    }
    if (const std::error_code error =
            reproc::drain(process, reproc::sink::string(output), reproc::sink::string(errors))) {
      errors += error.message();
    }
    // Only wait4 returns the peak memory and CPU time of a single child.
    wait4(process.pid().first, &status, 0, &usage);
  });
  if (status != 0) {
    throw std::runtime_error(
        fmt::format("{} failed: {}{}", fmt::join(command, " "), output, errors));
  }

  CommandTiming timing{
      .process = {elapsed.wall, to_seconds(usage.ru_utime) + to_seconds(usage.ru_stime)},
      .peak_megabytes = 1024e-6 * static_cast<double>(usage.ru_maxrss)};
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (Seconds parsed; std::istringstream(line) >> parsed.wall >> parsed.cpu)
      timing.launch = parsed;
  }
  return timing;
}

CommandTiming BenchmarkRunner::time_command(const CommandLine& command, unsigned core_count,
                                            unsigned repeat_count) const {
  std::vector<CommandTiming> runs(repeat_count);
  for (CommandTiming& run : runs) run = time_once(command, core_count);
  const auto get_median = [&](auto projection) {
    std::vector<double> values(repeat_count);
    std::ranges::transform(runs, values.begin(), projection);
    return compute_median(values);
  };
  const auto get_median_seconds = [&](Seconds CommandTiming::* member) {
    return Seconds{get_median([&](const CommandTiming& run) { return (run.*member).wall; }),
                   get_median([&](const CommandTiming& run) { return (run.*member).cpu; })};
  };
  return {get_median_seconds(&CommandTiming::process), get_median_seconds(&CommandTiming::launch),
          get_median(&CommandTiming::peak_megabytes)};
}

bool BenchmarkRunner::has_tool(const std::string& tool) const {
  try {
    time_once({tool, "--version"}, 0);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

CommandLine BenchmarkRunner::make_lanewise_command(const std::string& subcommand) const {
  return {(binary_directory_ / "lanewise").string(), subcommand};
}

CommandLine BenchmarkRunner::make_launch_arguments(const Workload& workload) {
  const char* type = workload.has_trait(Floats) ? "float" : "int";
  return {"kernels.cu",
          "--kernel=" + workload.name,
          fmt::format("--grid={}", fmt::join(workload.grid, ",")),
          fmt::format("--block={}", fmt::join(workload.block, ",")),
          fmt::format("--arg={}[{}]:{}", type, workload.element_counts[0],
                      workload.get_input_formula(0)),
          fmt::format("--arg={}[{}]:{}", type, workload.element_counts[1],
                      workload.get_input_formula(1)),
          fmt::format("--arg={}[{}]", type, workload.element_counts[2]),
          fmt::format("--arg={}", workload.n)};
}

std::string BenchmarkRunner::build_if_stale(const std::string& name,
                                            const CommandLine& compiler) const {
  const fs::path program = binary_directory_.parent_path() / "tests/bench" / name;
  const auto is_newer = [&](const char* source) {
    return fs::last_write_time(source_directory_ / source) > fs::last_write_time(program);
  };
  if (!fs::exists(program) ||
      std::ranges::any_of(std::array{"kernels.cu", "opencl.cc", "program.cu", "workloads.hpp"},
                          is_newer)) {
    time_once(compiler + CommandLine{"-std=c++20", "-O2", "-o", program.string()}, 0);
  }
  return program.string();
}

std::string BenchmarkRunner::build_simulated_program() const {
  return build_if_stale("simulated", make_lanewise_command("nvcc") + CommandLine{"program.cu"});
}

std::string BenchmarkRunner::build_gpu_program() const {
  return build_if_stale("gpu", {"nvcc", "-arch=native", "-lineinfo", "program.cu"});
}

std::string BenchmarkRunner::build_opencl_program() const {
  return build_if_stale("opencl", {"/usr/bin/c++", "opencl.cc", "-lOpenCL"});
}

}  // namespace lanewise::bench
