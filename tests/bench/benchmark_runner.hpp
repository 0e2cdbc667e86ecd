#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tests/bench/workloads.hpp"

namespace lanewise::bench {

using CommandLine = std::vector<std::string>;
CommandLine operator+(CommandLine first, const CommandLine& second);

double compute_median(std::vector<double> values);

struct CommandTiming {
  Seconds process;
  /// The launch time that a host program printed.
  Seconds launch;
  double peak_megabytes = 0;
};

/// Builds the host programs, and times commands pinned to a set of cores.
class BenchmarkRunner {
 public:
  /// `source_directory` contains kernels.cu.
  explicit BenchmarkRunner(std::filesystem::path source_directory);

  /// Returns the medians of `repeat_count` runs on `core_count` physical cores (0 for all). Throws
  /// if the command fails.
  CommandTiming time_command(const CommandLine& command, unsigned core_count,
                             unsigned repeat_count) const;
  bool has_tool(const std::string& tool) const;
  unsigned get_core_count() const { return static_cast<unsigned>(cpu_ids_.size()); }

  CommandLine make_lanewise_command(const std::string& subcommand) const;
  /// The subcommand arguments that launch the workload's kernel without a host program.
  static CommandLine make_launch_arguments(const Workload& workload);

  // Each returns the path of the program, and rebuilds it unless it is newer than the sources.
  std::string build_simulated_program() const;
  std::string build_gpu_program() const;
  std::string build_opencl_program() const;

 private:
  CommandTiming time_once(const CommandLine& command, unsigned core_count) const;
  std::string build_if_stale(const std::string& name, const CommandLine& compiler) const;

  std::filesystem::path source_directory_;
  std::filesystem::path binary_directory_;
  /// The usable logical CPUs, starting with one from each physical core.
  std::vector<int> cpu_ids_;
};

}  // namespace lanewise::bench
