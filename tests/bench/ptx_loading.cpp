#include "tests/bench/ptx_loading.hpp"

#include <fmt/format.h>

#include "ptx/cuda/toolkit_compiler.hpp"
#include "ptx/parser.hpp"
#include "sim/machine/program.hpp"
#include "tests/bench/benchmark_runner.hpp"

namespace lanewise::bench {
namespace {

void load_ptx(const std::string& text, bool should_decode) {
  const auto module = std::make_shared<const ptx::Module>(ptx::parse_module(text, "libraries.ptx"));
  sim::GlobalMemory memory;
  const sim::LoadedModule loaded = sim::load_module(module, memory);
  for (const ptx::Function& function : module->functions) {
    if (should_decode && function.is_kernel) sim::decode_kernel(loaded, function);
  }
}

}  // namespace

void measure_ptx_loading(unsigned repeat_count) {
  ptx::set_source_compiler(ptx::compile_with_toolkit);
  fmt::print("| PTX | Size | Parsed | With every kernel decoded |\n|---|---|---|---|\n");
  for (const bool is_debug : {false, true}) {
    const std::string text =
        *ptx::load_module_file(LANEWISE_BENCH_DIR "/../sim/shim/cudart/programs/libraries.cu",
                               {.debug = is_debug})
             ->text;
    const double megabytes = 1e-6 * static_cast<double>(text.size());
    const auto measure_throughput = [&](bool should_decode) {
      std::vector<double> seconds(repeat_count);
      for (double& elapsed : seconds)
        elapsed = measure_seconds([&] { load_ptx(text, should_decode); }).cpu;
      return megabytes / compute_median(seconds);
    };
    fmt::print("| {} | {:.1f} MB | {:.0f} MB/s | {:.0f} MB/s |\n", is_debug ? "`-G`" : "Optimized",
               megabytes, measure_throughput(false), measure_throughput(true));
  }
}

}  // namespace lanewise::bench
