// Compares every supported instruction form with a GPU. See docs/internals/hardware-tests.md.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>

#include <fmt/format.h>

#include "support/file_io.hpp"
#include "support/input_error.hpp"
#include "tests/sim/isa/probe/doc_generator.hpp"
#include "tests/sim/isa/probe/golden_record.hpp"
#include "tests/sim/isa/probe/instruction_harness.hpp"
#include "tests/sim/isa/probe/kernel_generator.hpp"

namespace lanewise::sim::probe {
namespace {

constexpr std::string_view kUsage = R"(usage:
  isa_probe measure RAW [PREFIX]   run the forms on this machine's GPU and save all results
  isa_probe compare RAW [PREFIX]   list the cases in which the simulator differs from them
  isa_probe record RAW RECORD      reduce them to the record that the tests read
  isa_probe kernels PTX            write the kernels that `measure` runs
  isa_probe time FORM...           time one warp instruction of each form
  isa_probe page MARKDOWN                   bring the tables in docs/instructions.md up to date)";

ValueColumns get_measured_results(const Measurements& measurements,
                                  const InstructionTestCase& test_case) {
  const auto found = measurements.results.find(test_case.name);
  if (found == measurements.results.end()) {
    throw InputError(fmt::format("{} has not been measured", test_case.name));
  }
  return unpack_results(test_case, found->second);
}

/// Prints up to `max_printed` mismatches and returns whether there are none.
bool compare_test_case(const InstructionTestCase& test_case, const ValueColumns& measured,
                       u32 max_printed) {
  const ValueColumns simulated = simulate_test_case(test_case, detect_cpu_level());
  const ValueColumns& operands = get_test_operands(test_case);
  u32 mismatch_count = 0;
  double max_error = 0;
  std::string report;
  for (u32 i = 0; i < measured.size(); ++i) {
    const double error = compute_normalized_error(test_case, simulated[i], measured[i]);
    max_error = std::max(max_error, error);
    if (error <= 1 || mismatch_count++ >= max_printed) continue;
    report += "   ";
    for (u32 index = i % kInputCount; index < operands.size(); index += kInputCount) {
      report += fmt::format(" {:x}", operands[index]);
    }
    report +=
        fmt::format(": result {} is {:x}, GPU {:x}\n", i / kInputCount, simulated[i], measured[i]);
  }
  if (mismatch_count > 0) {
    fmt::print("{}: {} differ\n{}", test_case.name, mismatch_count, report);
  } else if (!test_case.get_error_bound().is_exact()) {
    fmt::print("{}: at worst {:.2f} of its bound\n", test_case.name, max_error);
  }
  return mismatch_count == 0;
}

int compare_all(const Measurements& measurements, std::string_view prefix) {
  u32 compared_count = 0;
  u32 matching_count = 0;
  for (const InstructionTestCase& test_case : get_all_test_cases()) {
    if (!test_case.name.starts_with(prefix)) continue;
    ++compared_count;
    const u32 max_printed = test_case.name == prefix ? kInputCount : 3;
    matching_count +=
        compare_test_case(test_case, get_measured_results(measurements, test_case), max_printed);
  }
  fmt::print("{} of {} forms agree with {}\n", matching_count, compared_count, measurements.device);
  return compared_count > 0 && matching_count == compared_count ? 0 : 1;
}

void time_forms(std::span<char*> names) {
  using Clock = std::chrono::steady_clock;
  constexpr u32 kRepeatCount = 2000;
  for (const std::string_view name : names) {
    const auto test_case =
        std::ranges::find(get_all_test_cases(), name, &InstructionTestCase::name);
    if (test_case == get_all_test_cases().end() || test_case->rule == nullptr) {
      throw InputError(fmt::format("{} is not in the opcode table", name));
    }
    InstructionHarness harness(test_case->mnemonic, test_case->widths, detect_cpu_level());
    // This bit pattern is a normal number in every floating-point format.
    const std::vector<u64> normal_values(kWarpSize, 0x3FC0'3FC0'3FC0'3FC0);
    for (u32 i = 0; i < test_case->source_types.size(); ++i)
      harness.set_source(i, normal_values.data());
    std::chrono::duration<double, std::nano> best_time = std::chrono::hours(1);
    for (u32 round = 0; round < 20; ++round) {
      const Clock::time_point start = Clock::now();
      harness.run(LaneMask::all(), kRepeatCount);
      best_time = std::min<decltype(best_time)>(best_time, Clock::now() - start);
    }
    fmt::print("{:8.1f} ns  {}\n", best_time.count() / kRepeatCount, name);
  }
}

int run_command(std::span<char*> arguments) {
  if (arguments.size() > 1 && arguments[0] == std::string_view("time")) {
    time_forms(arguments.subspan(1));
    return 0;
  }
  if (arguments.size() < 2 || arguments.size() > 3) throw InputError(std::string(kUsage));
  const std::string_view command = arguments[0];
  const std::filesystem::path file = arguments[1];
  const std::string_view extra_argument = arguments.size() == 3 ? arguments[2] : "";

  if (command == "compare")
    return compare_all(Measurements::parse(read_bytes(file)), extra_argument);
  if (command == "measure") {
    write_atomically(file, measure_on_gpu(extra_argument).serialize());
  } else if (command == "record" && !extra_argument.empty()) {
    const Measurements measurements = Measurements::parse(read_bytes(file));
    GoldenRecord record = GoldenRecord::from_results([&](const InstructionTestCase& test_case) {
      return get_measured_results(measurements, test_case);
    });
    record.device = measurements.device;
    write_atomically(extra_argument, record.serialize());
  } else if (command == "page") {
    write_atomically(file, regenerate_page(read_text(file)));
  } else if (command == "kernels") {
    write_atomically(file, generate_ptx_module(get_all_test_cases()));
  } else {
    throw InputError(std::string(kUsage));
  }
  return 0;
}

}  // namespace
}  // namespace lanewise::sim::probe

int main(int argc, char** argv) {
  try {
    return lanewise::sim::probe::run_command(std::span(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
