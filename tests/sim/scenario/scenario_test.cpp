#include "sim/scenario/scenario.hpp"

#include <doctest/doctest.h>

#include "tests/helpers/scenario_directory.hpp"

namespace lanewise::sim {
namespace {

using doctest::Contains;
using test::ScenarioDirectory;
using Strings = std::vector<std::string>;

Strings collect_failures(std::string_view extra_lines) {
  const ScenarioDirectory directory;
  const Variant variant =
      load_scenario(directory.write_scale_scenario(extra_lines)).variants.back();
  const PreparedLaunch prepared = prepare_launch(variant.setup);
  Simulation simulation(prepared.launch, prepared.schedule);
  simulation.run();
  return check_expectations(variant.expected, simulation, prepared.buffers);
}

PreparedLaunch prepare_with_arguments(std::string_view source, const Strings& arguments) {
  const ScenarioDirectory directory;
  LaunchSetup setup{.source = directory.write_file("k.cu", source), .block = {1}};
  for (const std::string& text : arguments) set_argument(setup.arguments, parse_argument(text));
  return prepare_launch(setup);
}

TEST_CASE("a variant inherits every key that it does not override") {
  const ScenarioDirectory directory;
  const Scenario scenario = load_scenario(directory.write_scale_scenario(R"(defines = ["A=1", "B"]
[[variant]]
name = "first"
[[variant]]
name = "second"
defines = ["A=2"]
grid = [2, 3]
args.factor = 5
schedule = "Random"
seed = 9
warp_order = "descending"
banks = 16
script = [{ warp = 1, lanes = ["0-3, 8", 31], steps = 7 }, { until_line = 3 }]
)"));
  CHECK(scenario.title == "Scale");
  CHECK(scenario.get_variant("").setup.schedule == Schedule());
  CHECK(scenario.get_variant("").setup.compile_options.defines == Strings{"A=1", "B"});

  const LaunchSetup& setup = scenario.get_variant("SECOND").setup;
  CHECK(setup.compile_options.defines == Strings{"B", "A=2"});
  CHECK(setup.grid == Dim3{2, 3, 1});
  CHECK(setup.block == Dim3{4, 1, 1});
  CHECK(setup.bank_layout == BankLayout{16, 4});
  REQUIRE(setup.arguments.size() == 4);
  CHECK(std::get<Number>(setup.arguments[1].data) == 5);
  CHECK(setup.schedule ==
        Schedule{Policy::Random,
                 WarpOrder::Descending,
                 9,
                 {{.warp = {1}, .lanes = LaneMask(0x8000010F), .steps = 7}, {.until_line = 3}}});
  CHECK_THROWS_WITH(scenario.get_variant("third"), Contains("choose from first, second"));
}

TEST_CASE("an invalid scenario is rejected with its line number") {
  CHECK_THROWS_WITH(collect_failures("blocks = 4"),
                    Contains("scale.toml:9: unknown key \"blocks\""));
  CHECK_THROWS_WITH(collect_failures("[[variant]]\nname = 'a'\ntitle = 'b'"),
                    Contains(":11: unknown key"));
  CHECK_THROWS_WITH(collect_failures("grid = 0"),
                    Contains(":9: grid must be an integer from 1 to 4294967295, got 0"));
  CHECK_THROWS_WITH(
      collect_failures("grid = [1, 1, 1, 1]"),
      Contains(
          ":9: grid must be an integer, or an array of one to three integers, got [1, 1, 1, 1]"));
  CHECK_THROWS_WITH(collect_failures("debug = 'yes'"),
                    Contains(":9: debug must be true or false, got \"yes\""));
  CHECK_THROWS_WITH(collect_failures("kernel = {}"),
                    Contains(":9: kernel must be a string, got a table"));
  CHECK_THROWS_WITH(collect_failures("grid = "), Contains("scale.toml:9: "));
  CHECK_THROWS_WITH(collect_failures("banks = 24"),
                    Contains(":9: banks must be a power of two, got 24"));
  CHECK_THROWS_WITH(collect_failures("findings = ['race']"), Contains(":9: unknown finding kind"));
  CHECK_THROWS_WITH(
      collect_failures("script = [{ lanes = '5-32' }]"),
      Contains(":9: expected a lane from 0 to 31 or an ascending range, got \"5-32\""));
  CHECK_THROWS_WITH(collect_failures("script = [{ lanes = '1.5' }]"), Contains("got \"1.5\""));
  CHECK_THROWS_WITH(collect_failures("expect.out = {}"), Contains(":9: a condition requires"));
  CHECK_THROWS_WITH(collect_failures("expect.output = 1"),
                    Contains(":9: no buffer is named output"));
  CHECK_THROWS_WITH(collect_failures("expect.out = [1]"),
                    Contains(":9: expected a list of 4 values, got 1"));
  CHECK_THROWS_WITH(collect_failures("args.size = 1"), Contains(":9: no parameter is named size"));
  CHECK_THROWS_WITH(collect_failures("hardware = { property = 'p', expect = {} }"),
                    Contains("requires at least one condition"));
  CHECK_THROWS_WITH(
      collect_failures("[[variant]]\nname = 'a'\n[[variant]]\nname = 'a'"),
      Contains(":12: name must be non-empty and unique among the variants, got \"a\""));

  const ScenarioDirectory directory;
  CHECK_THROWS_WITH(load_scenario(directory.write_file("a.toml", "")), Contains("format = 1"));
  CHECK_THROWS_WITH(load_scenario(directory.write_file("a.toml", "format = 2")),
                    Contains("format 1 only, got 2"));
  CHECK_THROWS_WITH(load_scenario(directory.write_file("a.toml", "format = 1")),
                    Contains("\"source\""));
}

TEST_CASE("output buffers are checked against their conditions") {
  CHECK(collect_failures("expect.out = [0, 2, 4, 6]").empty());
  CHECK(
      collect_failures("expect.out = { differs_from = 'i', at_least = 'i', at_most = 6 }").empty());
  CHECK(collect_failures("expect.out = { equals = [0, 2, 4, 6.01], tolerance = 0.01 }").empty());
  CHECK(collect_failures("expect.out = 'i'") == Strings{"out[1] is 2, not 1 (3 of 4 elements)"});
  CHECK(collect_failures("expect.out = { equals = [0, 2, 4, 6.5], tolerance = 0.01 }") ==
        Strings{"out[3] is 6, not 6.5"});
  CHECK(collect_failures("expect.out = { differs_from = '2 * i' }") ==
        Strings{"out equals the values that it must differ from"});
  CHECK(collect_failures("expect.out = { at_least = 1, at_most = 5 }") ==
        Strings{"out[0] is 0, not at least 1", "out[3] is 6, not at most 5"});
}

TEST_CASE("findings and the CUDA error must match the expected ones") {
  const std::string overrun_variant = "[[variant]]\nname = 'short'\nargs.out = { count = 3 }\n";
  CHECK(collect_failures(overrun_variant + "findings = [{ kind = 'out-of-bounds', line = 3 }]")
            .empty());
  CHECK(collect_failures(overrun_variant) ==
        Strings{"the out-of-bounds on line 3 is not declared"});
  CHECK(collect_failures(overrun_variant + "findings = [{ kind = 'out-of-bounds', line = 2 }]")
            .size() == 2);
  CHECK(collect_failures("findings = ['shared-race']") == Strings{"no shared-race was found"});
  CHECK(collect_failures("error = 'cudaErrorAssert'") ==
        Strings{"the launch ended with cudaSuccess, not cudaErrorAssert"});
  CHECK(collect_failures("max_steps = 3").size() == 1);
}

TEST_CASE("arguments bind by name, then by position, and use the kernel's declared types") {
  const PreparedLaunch prepared = prepare_with_arguments(
      "__global__ void k(float4* quads, int2 pair, char flag, double* out) {"
      "  *out = quads[20000].y + pair.y * 0.5 + flag; }",
      {"out=[]:9,8", "[20001]:i", "flag=-3", "1,7", "out=[1]"});
  CHECK(prepared.buffers[0].name == "quads");
  CHECK(prepared.buffers[0].element_count == 80004);
  Simulation simulation(prepared.launch);
  simulation.run();
  CHECK(prepared.buffers[1].read(simulation.get_machine().get_memory()).get_number(0) == 80001.5);
}

TEST_CASE("invalid arguments are rejected with the kernel's signature") {
  const auto prepare_scale = [](const Strings& arguments) {
    prepare_with_arguments(test::kScaleKernel, arguments);
  };
  CHECK_THROWS_WITH(prepare_scale({}),
                    Contains("scale(const float* in, float factor, int count, float* out)"));
  CHECK_THROWS_WITH(prepare_scale({"[4]", "2"}), Contains("missing arguments for count, out"));
  CHECK_THROWS_WITH(prepare_scale({"[4]", "2", "4", "[4]", "5"}),
                    Contains("'5': too many arguments: expected 4, got 5"));
  CHECK_THROWS_WITH(prepare_scale({"7", "2", "4", "[4]"}),
                    Contains("for in: the parameter is a pointer"));
  CHECK_THROWS_WITH(prepare_scale({"[4]", "[2]", "4", "[4]"}), Contains("not a pointer"));
  CHECK_THROWS_WITH(prepare_scale({"[4]", "2", "4.5", "[4]"}),
                    Contains("4.5 is not representable"));
  CHECK_THROWS_WITH(prepare_scale({"[4]", "double:2", "4", "[4]"}), Contains("has 4 bytes"));
  CHECK_THROWS_WITH(prepare_scale({"[1<<40]", "2", "4", "[4]"}), Contains("at most"));
  CHECK_THROWS_WITH(prepare_scale({"[0]"}), Contains("must be positive, got 0"));
  CHECK_THROWS_WITH(prepare_scale({"float[4"}), Contains("TYPE[COUNT]"));
}

TEST_CASE("scenario files are found recursively and sorted, and hidden directories are skipped") {
  const ScenarioDirectory directory;
  const std::vector files = {directory.write_file("a/z.TOML", ""),
                             directory.write_file("b.toml", "")};
  directory.write_file(".cache/c.toml", "");
  CHECK(find_scenarios(directory.get_path()) == files);
}

}  // namespace
}  // namespace lanewise::sim
