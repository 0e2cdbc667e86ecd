// Prints the tables of docs/performance.md, which describes the methodology.

#include <cstdio>
#include <cstdlib>
#include <map>

#include <fmt/ranges.h>

#include "support/string_utils.hpp"
#include "support/temporary_files.hpp"
#include "tests/bench/benchmark_runner.hpp"
#include "tests/bench/ptx_loading.hpp"
#include "ui/common/options/command_line_parser.hpp"

namespace lanewise::bench {
namespace {

using TableRow = std::vector<std::string>;

struct BenchmarkOptions {
  std::vector<std::string> tables;
  std::vector<std::string> workload_names;
  int size = 0;
  unsigned repeat_count = 5;
  std::string source_directory = LANEWISE_BENCH_DIR;
};

std::string format_seconds(double value) { return fmt::format("{:.3g}", value); }
std::string format_ratio(double ratio) {
  return fmt::format("{:.{}f}x", ratio, ratio < 20 ? 1 : 0);
}
std::string format_megabytes(double value) { return fmt::format("{:.0f}", value); }

void print_row(const TableRow& cells) {
  fmt::print("| {} |\n", fmt::join(cells, " | "));
  std::fflush(stdout);
}

class BenchmarkSuite {
 public:
  explicit BenchmarkSuite(BenchmarkOptions options)
      : options_(std::move(options)), runner_(options_.source_directory) {}

  void measure_checker_overhead() {
    print_table("CPU seconds of the launch, on one core", 1 << 20, 0,
                {"Unchecked", "Checked", "Cost of checking"},
                [&](const Workload& workload) -> TableRow {
                  const double unchecked = time_simulation(workload, "none", 1).launch.cpu;
                  const double checked = time_simulation(workload, "all", 1).launch.cpu;
                  return {format_seconds(unchecked), format_seconds(checked),
                          format_ratio(checked / unchecked)};
                });
  }

  void measure_thread_scaling() {
    std::vector<unsigned> core_counts;
    TableRow headers = {"1 core"};
    for (unsigned core_count = 2; core_count <= runner_.get_core_count(); core_count *= 2) {
      core_counts.push_back(core_count);
      headers.push_back(fmt::format("{} cores", core_count));
    }
    print_table(
        "Seconds of the checked launch, and the speedup on more cores", 1 << 22, 0, headers,
        [&](const Workload& workload) {
          const double single_core_seconds = time_simulation(workload, "all", 1).launch.wall;
          TableRow cells = {format_seconds(single_core_seconds)};
          for (const unsigned core_count : core_counts) {
            cells.push_back(format_ratio(single_core_seconds /
                                         time_simulation(workload, "all", core_count).launch.wall));
          }
          return cells;
        });
  }

  void compare_with_pocl() {
    if (!std::filesystem::exists("/etc/OpenCL/vendors/pocl.icd")) {
      fmt::print("\nNo PoCL. On Debian: apt install pocl-opencl-icd opencl-dev g++\n");
      return;
    }
    setenv("OCL_ICD_VENDORS", "pocl.icd", 1);
    setenv("POCL_MAX_PTHREAD_COUNT", "1", 1);
    print_table("CPU seconds of the unchecked launch, on one core", 1 << 19, NotInOpenCl,
                {"Lanewise", "PoCL", "Slowdown"}, [&](const Workload& workload) -> TableRow {
                  const double lanewise_time = time_simulation(workload, "none", 1).launch.cpu;
                  const double peer_time = time_host_program({runner_.build_opencl_program()},
                                                             workload, 1, options_.repeat_count)
                                               .launch.cpu;
                  return {format_seconds(lanewise_time), format_seconds(peer_time),
                          format_ratio(lanewise_time / peer_time)};
                });
  }

  void compare_with_oclgrind() {
    if (!runner_.has_tool("oclgrind")) {
      fmt::print("\nNo Oclgrind. On Debian: apt install oclgrind opencl-dev g++\n");
      return;
    }
    print_table("CPU seconds of the checked launch, on one core", 1 << 17, NotInOpenCl,
                {"Lanewise", "Oclgrind", "Speedup"}, [&](const Workload& workload) -> TableRow {
                  const double lanewise_time = time_simulation(workload, "all", 1).launch.cpu;
                  const CommandLine command = {"oclgrind", "--data-races", "--num-threads", "1",
                                               runner_.build_opencl_program()};
                  const double peer_time = time_host_program(command, workload, 1, 1).launch.cpu;
                  return {format_seconds(lanewise_time), format_seconds(peer_time),
                          record_ratio(peer_time / lanewise_time)};
                });
  }

  void compare_with_racecheck() {
    print_table(
        "Seconds: Lanewise with all checkers on two cores, and racecheck on the GPU", 1 << 22, 0,
        {"Lanewise", "racecheck", "Speedup", "Lanewise process", "racecheck process"},
        [&](const Workload& workload) -> TableRow {
          const CommandTiming lanewise_time = time_simulation(workload, "all", 2);
          const CommandLine command = {"compute-sanitizer", "--tool=racecheck",
                                       runner_.build_gpu_program()};
          const CommandTiming peer_time = time_host_program(command, workload, 0, 1);
          const double ratio = peer_time.launch.wall / lanewise_time.launch.wall;
          return {format_seconds(lanewise_time.launch.wall), format_seconds(peer_time.launch.wall),
                  workload.has_trait(LoadsAndStoresShared) ? record_ratio(ratio)
                                                           : fmt::format("({:.2g}x)", ratio),
                  format_seconds(lanewise_time.process.wall),
                  format_seconds(peer_time.process.wall)};
        });
  }

  void measure_peak_memory() {
    print_table("Peak megabytes of the checked kernel alone", 1 << 24, Library,
                {"Device memory", "1 core", fmt::format("{} cores", runner_.get_core_count())},
                [&](const Workload& workload) -> TableRow {
                  const CommandLine command = runner_.make_lanewise_command("run") +
                                              BenchmarkRunner::make_launch_arguments(workload);
                  runner_.time_command(
                      runner_.make_lanewise_command("run") +
                          BenchmarkRunner::make_launch_arguments(resize_workload(workload, 4096)),
                      0, 1);
                  return {format_megabytes(4e-6 * std::reduce(workload.element_counts.begin(),
                                                              workload.element_counts.end())),
                          format_megabytes(runner_.time_command(command, 1, 1).peak_megabytes),
                          format_megabytes(runner_.time_command(command, 0, 1).peak_megabytes)};
                });
  }

  void measure_size_scaling() {
    print_table("CPU seconds of the checked launch, on one core", 1 << 19, 0,
                {"Small", "Large", "For ten times the work"},
                [&](const Workload& workload) -> TableRow {
                  const bool is_cubic = workload.relative_work > workload.element_counts[0];
                  const Workload large = resize_workload(workload, size_ * (is_cubic ? 5 : 10));
                  const double small_seconds = time_simulation(workload, "all", 1).launch.cpu;
                  const double large_seconds = time_simulation(large, "all", 1).launch.cpu;
                  return {format_seconds(small_seconds), format_seconds(large_seconds),
                          format_ratio(10 * large_seconds / small_seconds * workload.relative_work /
                                       large.relative_work)};
                });
  }

  void measure_commands() {
    const TemporaryDirectory temp_directory;
    const std::string recording = (temp_directory.get_path() / "run.lwr").string();
    print_table("CPU seconds of the whole command, on one core", 1 << 14, Library,
                {"`run` a kernel", "With `--check none`", "With `--record`", "`explore`",
                 "`run` a program"},
                [&](const Workload& workload) -> TableRow {
                  const auto time_subcommand = [&](const char* subcommand,
                                                   const CommandLine& extra_arguments) {
                    const CommandLine command = runner_.make_lanewise_command(subcommand) +
                                                BenchmarkRunner::make_launch_arguments(workload);
                    return format_seconds(
                        runner_.time_command(command + extra_arguments, 1, options_.repeat_count)
                            .process.cpu);
                  };
                  return {time_subcommand("run", {}), time_subcommand("run", {"--check=none"}),
                          time_subcommand("run", {"--record", recording}),
                          time_subcommand("explore", {}),
                          format_seconds(time_simulation(workload, "all", 1).process.cpu)};
                });
  }

  void measure_loading() {
    fmt::print("\n");
    measure_ptx_loading(options_.repeat_count);
  }

 private:
  static Workload resize_workload(const Workload& workload, int size) {
    const std::vector<Workload> workloads = make_workloads(size);
    return *std::ranges::find(workloads, workload.name, &Workload::name);
  }

  /// The first run validates the result. Validation takes time, so that run is measured only if
  /// `repeat_count` is 1.
  CommandTiming time_host_program(const CommandLine& program, const Workload& workload,
                                  unsigned core_count, unsigned repeat_count) {
    CommandLine command = program + CommandLine{workload.name, std::to_string(workload.size)};
    if (repeat_count == 1)
      return runner_.time_command(command + CommandLine{"check"}, core_count, 1);
    runner_.time_command(command + CommandLine{"check"}, core_count, 1);
    return runner_.time_command(command, core_count, repeat_count);
  }

  CommandTiming time_simulation(const Workload& workload, const char* checks, unsigned core_count) {
    return time_host_program(
        runner_.make_lanewise_command("run") +
            CommandLine{"--check", checks, runner_.build_simulated_program(), "--"},
        workload, core_count, options_.repeat_count);
  }

  /// Formats `ratio`, and includes it in the table's geometric mean.
  std::string record_ratio(double ratio) {
    log_ratios_.push_back(std::log(ratio));
    return format_ratio(ratio);
  }

  void print_table(std::string_view title, int default_size, unsigned excluded_traits,
                   const TableRow& headers,
                   const std::function<TableRow(const Workload&)>& measure_row) {
    size_ = options_.size != 0 ? options_.size : default_size;
    fmt::print("\n{}. Size {}.\n\n", title, size_);
    print_row(TableRow{"Workload"} + headers);
    print_row(TableRow(headers.size() + 1, "---"));
    log_ratios_.clear();
    for (const Workload& workload : make_workloads(size_)) {
      const bool is_selected = options_.workload_names.empty() ||
                               std::ranges::contains(options_.workload_names, workload.name);
      if (is_selected && (workload.traits & excluded_traits) == 0) {
        print_row(TableRow{workload.name} + measure_row(workload));
      }
    }
    if (log_ratios_.empty()) return;
    const double sum = std::reduce(log_ratios_.begin(), log_ratios_.end());
    fmt::print("\nGeometric mean: {}\n",
               format_ratio(std::exp(sum / static_cast<double>(log_ratios_.size()))));
  }

  BenchmarkOptions options_;
  BenchmarkRunner runner_;
  int size_ = 0;
  std::vector<double> log_ratios_;
};

int run_benchmarks(int argc, char** argv) {
  const std::map<std::string, void (BenchmarkSuite::*)()> tables = {
      {"cost", &BenchmarkSuite::measure_checker_overhead},
      {"threads", &BenchmarkSuite::measure_thread_scaling},
      {"pocl", &BenchmarkSuite::compare_with_pocl},
      {"oclgrind", &BenchmarkSuite::compare_with_oclgrind},
      {"racecheck", &BenchmarkSuite::compare_with_racecheck},
      {"memory", &BenchmarkSuite::measure_peak_memory},
      {"growth", &BenchmarkSuite::measure_size_scaling},
      {"commands", &BenchmarkSuite::measure_commands},
      {"loading", &BenchmarkSuite::measure_loading}};
  std::vector<std::string_view> table_names;
  table_names.reserve(tables.size());
  for (const auto& entry : tables) table_names.push_back(entry.first);
  const std::vector<Workload> workloads = make_workloads(4096);
  std::vector<std::string_view> workload_names(workloads.size());
  std::ranges::transform(workloads, workload_names.begin(), &Workload::name);

  BenchmarkOptions options;
  ui::CommandLineParser parser("lanewise-bench", "Benchmarks Lanewise against comparable tools.");
  parser.add_option(
      {.names = "TABLE",
       .help = fmt::format("Any of {} (default: cost threads pocl oclgrind)",
                           fmt::join(table_names, ", ")),
       .is_repeatable = true},
      [&](const std::string& name) {
        options.tables.emplace_back(table_names[parse_choice_index("table", name, table_names)]);
      });
  parser.add_option({.names = "--only",
                     .value_name = "LIST",
                     .help = "Workloads, separated by commas",
                     .is_repeatable = true},
                    [&](const std::string& list) {
                      for (const std::string_view name : split_and_trim(list, ','))
                        options.workload_names.emplace_back(
                            workload_names[parse_choice_index("workload", name, workload_names)]);
                    });
  parser.add_integer_option({"--size", "N", "Elements, rounded down to a multiple of 4096"},
                            options.size, 4096, 1 << 26);
  parser.add_integer_option({"--repeats", "N", "The number of runs, whose median is reported"},
                            options.repeat_count, 1, 1000);
  parser.add_option({"--sources", "DIRECTORY", "The directory of kernels.cu, if it has moved"},
                    [&](const std::string& directory) {
                      if (!std::filesystem::is_directory(directory))
                        throw InputError(directory + " is not a directory");
                      options.source_directory = directory;
                    });
  if (!parser.parse({argv + 1, argv + argc})) return 0;
  if (options.tables.empty()) options.tables = {"cost", "threads", "pocl", "oclgrind"};
  options.size -= options.size % 4096;

  BenchmarkSuite suite(options);
  for (const std::string& name : options.tables) (suite.*tables.at(name))();
  return 0;
}

}  // namespace
}  // namespace lanewise::bench

int main(int argc, char** argv) {
  try {
    return lanewise::bench::run_benchmarks(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "\nerror: %s\n", error.what());
    return 1;
  }
}
