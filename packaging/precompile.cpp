// Precompiles the kernels of a directory of scenarios, so that a package can run them without the
// CUDA toolkit.

#include <atomic>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "ptx/cuda/toolkit_compiler.hpp"
#include "sim/scenario/scenario.hpp"
#include "support/parallel_for.hpp"

namespace lanewise {
namespace {

namespace fs = std::filesystem;

/// Returns one setup for each distinct source and set of macro definitions.
std::vector<sim::LaunchSetup> collect_compilations(const fs::path& scenario_directory) {
  std::set<std::tuple<fs::path, std::vector<std::string>>> visited;
  std::vector<sim::LaunchSetup> setups;
  for (const fs::path& file : sim::find_scenarios(scenario_directory)) {
    for (const sim::Variant& variant : sim::load_scenario(file).variants) {
      if (visited.emplace(variant.setup.source, variant.setup.compile_options.defines).second)
        setups.push_back(variant.setup);
    }
  }
  return setups;
}

/// Continues after a source that does not compile. Returns whether all succeeded.
bool precompile_scenarios(const fs::path& scenario_directory, const fs::path& output_directory) {
  const std::vector<sim::LaunchSetup> setups = collect_compilations(scenario_directory);
  std::atomic<bool> has_failed = false;
  parallel_for(setups.size(), get_max_thread_count(), [&](std::size_t index) {
    try {
      ptx::precompile_source(setups[index].source, setups[index].compile_options, output_directory);
    } catch (const InputError& error) {
      fmt::println(stderr, "{}", error.what());
      has_failed = true;
    }
  });
  return !has_failed;
}

}  // namespace
}  // namespace lanewise

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::runtime_error("usage: lanewise-precompile SCENARIOS OUTPUT");
    return lanewise::precompile_scenarios(argv[1], argv[2]) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
