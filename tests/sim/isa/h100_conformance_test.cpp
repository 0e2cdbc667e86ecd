#include <algorithm>

#include <doctest/doctest.h>

#include "support/file_io.hpp"
#include "support/input_error.hpp"
#include "tests/sim/isa/probe/doc_generator.hpp"
#include "tests/sim/isa/probe/golden_record.hpp"
#include "tests/sim/isa/probe/instruction_harness.hpp"

namespace lanewise::sim::probe {
namespace {

const InstructionTestCase& find_test_case(std::string_view name) {
  const auto found = std::ranges::find(get_all_test_cases(), name, &InstructionTestCase::name);
  REQUIRE_MESSAGE((found != get_all_test_cases().end()), "no test case is named ",
                  std::string(name));
  return *found;
}

TEST_CASE("every form matches the H100's results on every CPU level") {
  const GoldenRecord gpu =
      GoldenRecord::parse(read_text(LANEWISE_SOURCE_DIR "/tests/sim/isa/h100.record"));
  std::optional<GoldenRecord> baseline;
  for (const CpuLevel level : get_supported_cpu_levels()) {
    INFO("CPU level ", static_cast<int>(level));
    const GoldenRecord simulated = GoldenRecord::from_results(
        [&](const InstructionTestCase& test_case) { return simulate_test_case(test_case, level); });
    if (!baseline) baseline = simulated;

    CHECK(simulated.digests.size() == gpu.digests.size());
    for (const auto& entry : simulated.digests) {
      INFO(entry.first, ": wrong, or its forms changed; see docs/internals/hardware-tests.md");
      REQUIRE(gpu.digests.contains(entry.first));
      CHECK(entry.second == gpu.digests.at(entry.first));
    }

    CHECK(simulated.samples.size() == gpu.samples.size());
    for (const auto& entry : simulated.samples) {
      INFO(entry.first);
      const InstructionTestCase& test_case = find_test_case(entry.first);
      const ValueColumns& measured = gpu.samples.at(entry.first);
      REQUIRE(measured.size() == entry.second.size());
      double max_error = 0;
      for (std::size_t i = 0; i < measured.size(); ++i) {
        max_error =
            std::max(max_error, compute_normalized_error(test_case, entry.second[i], measured[i]));
      }
      CHECK(max_error <= 1);
      // Even an approximate result must not depend on the CPU level.
      CHECK(entry.second == baseline->samples.at(entry.first));
    }
  }
}

TEST_CASE("an error bound accepts only results within its tolerance") {
  const InstructionTestCase& two_ulps = find_test_case("ex2.approx.f32");
  CHECK(compute_normalized_error(two_ulps, 0x3F80'0000, 0x3F80'0002) == 1);
  CHECK(compute_normalized_error(two_ulps, 0x3F80'0000, 0x3F80'0003) > 1);
  CHECK(compute_normalized_error(two_ulps, 0x3F80'0000, 0xBF80'0000) > 1);
  CHECK(compute_normalized_error(two_ulps, 0x7F80'0000, 0x7F80'0001) > 1);
  CHECK(compute_normalized_error(find_test_case("ex2.approx.f16x2"), 0x3C00'3C00, 0x3C02'3C00) > 1);
  CHECK(compute_normalized_error(find_test_case("add.f32"), 0x3F80'0000, 0x3F80'0001) > 1);
}

TEST_CASE(
    "measurements round-trip through serialization, and truncated files and unknown versions are "
    "rejected") {
  const InstructionTestCase& test_case = find_test_case("add.cc.u32");
  const ValueColumns results = simulate_test_case(test_case, CpuLevel::Baseline);
  const std::string bytes =
      Measurements{"GPU", {{"a", pack_results(test_case, results)}}}.serialize();
  CHECK(unpack_results(test_case, Measurements::parse(bytes).results.at("a")) == results);
  CHECK_THROWS_AS(Measurements::parse(bytes.substr(0, 100)), InputError);
  CHECK_THROWS_AS(GoldenRecord::parse("lanewise-isa-record 2\n"), InputError);
}

TEST_CASE("docs/instructions.md matches the opcode tables") {
  const std::string page = read_text(LANEWISE_SOURCE_DIR "/docs/instructions.md");
  const bool is_up_to_date = regenerate_page(page) == page;
  CHECK_MESSAGE(is_up_to_date, "run: build/tests/isa_probe page docs/instructions.md");
}

}  // namespace
}  // namespace lanewise::sim::probe
