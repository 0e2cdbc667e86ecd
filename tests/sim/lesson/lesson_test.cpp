#include <doctest/doctest.h>

#include "sim/lesson/beat_resolver.hpp"
#include "sim/lesson/lesson_generator.hpp"
#include "tests/helpers/scenario_directory.hpp"

namespace lanewise::sim {
namespace {

using doctest::Contains;
using test::ScenarioDirectory;

constexpr std::string_view kKernel = R"(__shared__ int s[2][64];
__global__ void tour(const int* in, int* out, int stride) {
  int t = threadIdx.x;
  s[0][t * stride] = in[t];
  __syncthreads();
  int v = s[0][t * stride];
  for (int d = 1; d < 8; d *= 2) v += __shfl_xor_sync(~0u, v, d);
  if (t % 32 < 5) out[t] = v;
}
)";

constexpr std::string_view kScenario = R"(format = 1
source = "tour.cu"
block = 64
args = { in = { count = 64, data = "i + 100" }, out = { count = 64 }, stride = 2 }
variant = [{ name = "wide" }, { name = "dense", args.stride = 1 }, { name = "racy", args.stride = 0 }]
[[beat]]
)";

ResolvedBeat resolve_beat(const std::string& beat, const std::string& prelude = "") {
  const ScenarioDirectory directory;
  directory.write_file("tour.cu", prelude + std::string(kKernel));
  const Scenario scenario =
      load_scenario(directory.write_file("tour.toml", std::string(kScenario) + beat));
  return BeatResolver(scenario).resolve(scenario.beats.back());
}

std::string expand_caption(const std::string& selector, const std::string& caption) {
  return resolve_beat(selector + "\nsay = '" + caption + "'").beat.caption;
}

TEST_CASE("placeholders expand to the values of the step that the selector matches") {
  CHECK(expand_caption("on = 'launch'", "{blocks} {threads} {warps} {in[3]} {{x}}") ==
        "1 64 2 103 {x}");
  CHECK(expand_caption("on = 'global-read'\nwarp = 1",
                       "{sectors} {bytes} {lane2.cell} {lane2.value}") == "4 128 in[34] 134");
  CHECK(expand_caption("on = 'shared-read'",
                       "{wavefronts} {ideal} {lane17.cell} {lane17.bank} {s[2]}") ==
        "2 1 s[0][34] 2 101");
  CHECK(expand_caption("on = 'Shared-Read'\nvariant = 'dense'", "{wavefronts}") == "1");
  CHECK(expand_caption("on = 'arrive'", "{arrived} of {expected}") == "1 of 2");
  CHECK(expand_caption("on = 'release'\nat = '__syncthreads'", "{warp} {arrived}") == "1 2");
  CHECK(expand_caption("on = 'shuffle'\nnth = 2", "{lane0.source} {lane0.sent} {lane0.got}") ==
        "2 201 205");
  CHECK(expand_caption("ptx = 'shfl'\nnth = 'last'", "{warp} {lane1.source}") == "1 5");
  CHECK(expand_caption("on = 'split'", "{fewer} {more}") == "5 27");
  CHECK(expand_caption("on = 'write'\nat = 'out[t]'", "{lanes} {idle} {line}") == "lanes 0-4 27 8");
  CHECK(expand_caption("on = 'shared-race'\nvariant = 'racy'", "{cell}") == "s[0][0]");
  CHECK(expand_caption("compare = 'wavefronts'",
                       "{total.wavefronts} {dense.wavefronts} {dense.out[0]}") == "8 4 828");
  CHECK(expand_caption("on = 'finish'", "{total.shuffles} {total.barriers} {total.stores}") ==
        "6 1 64");
}

TEST_CASE("a selector matches the same step after source lines are inserted above it") {
  const ResolvedBeat resolved =
      resolve_beat("at = 'out[t]'\non = 'write'\nsay = '{line}'", "// One more.\n\n");
  CHECK(resolved.beat.caption == "10");
  CHECK(resolved.step == resolve_beat("at = 'out[t]'\non = 'write'\nsay = ''").step);
}

TEST_CASE("a beat that cannot be resolved is rejected with its line number") {
  CHECK_THROWS_WITH(expand_caption("on = 'atomic'", ""),
                    Contains("tour.toml:6: the beat is never reached"));
  CHECK_THROWS_WITH(expand_caption("on = 'shuffle'\nnth = 7", ""), Contains("the run has 6"));
  CHECK_THROWS_WITH(expand_caption("at = 'no such code'", ""), Contains("never reached"));
  CHECK_THROWS_WITH(expand_caption("on = 'shared-race'", ""), Contains("no shared-race"));
  CHECK_THROWS_WITH(expand_caption("on = 'split'", "{sectors}"),
                    Contains("{sectors}: unknown placeholder"));
  CHECK_THROWS_WITH(expand_caption("on = 'write'\nat = 'out'", "{lane9.cell}"),
                    Contains("lane 9 is not active"));
  CHECK_THROWS_WITH(expand_caption("on = 'launch'", "{in[64]}"), Contains("out of bounds"));
  CHECK_THROWS_WITH(expand_caption("on = 'launch'", "{warps"), Contains("no closing brace"));
  CHECK_THROWS_WITH(expand_caption("on = 'launch'\narray = 'x'", ""), Contains("unknown array"));
  CHECK_THROWS_WITH(expand_caption("on = 'lunch'", ""), Contains("tour.toml:7: unknown event"));
  CHECK_THROWS_WITH(expand_caption("on = 'finish'\nwarp = 1", ""), Contains("warp is not allowed"));
  CHECK_THROWS_WITH(expand_caption("zoom = 0", ""), Contains("requires a step selector"));
}

TEST_CASE("generated lessons resolve without edits and never overwrite a file") {
  const ScenarioDirectory directory;
  const LaunchSetup setup{.source = directory.write_file("tour.cu", kKernel), .block = {2}};
  for (const auto& file :
       {create_example_lesson(directory.get_path() / "first one"), generate_lesson(setup)}) {
    const Scenario scenario = load_scenario(file);
    CHECK(scenario.beats.size() >= 3);
    for (const Variant& variant : scenario.variants) {
      CHECK(check_beats(scenario, variant).empty());
    }
  }
  CHECK_THROWS_WITH(generate_lesson(setup), Contains("tour.toml: the file exists"));
  CHECK_THROWS_WITH(create_example_lesson(directory.get_path() / "scale"),
                    Contains("scale.cu: the file exists"));
}

// A separate test, `lanewise run scenarios`, fails if one of these beats matches no step.
TEST_CASE("every bundled scenario has an answer, at least two variants and at least three beats") {
  const auto files = find_scenarios(LANEWISE_SOURCE_DIR "/scenarios");
  CHECK(files.size() >= 36);
  for (const auto& file : files) {
    CAPTURE(file);
    const Scenario scenario = load_scenario(file);
    CHECK(scenario.variants.size() >= 2);
    CHECK(scenario.beats.size() >= 3);
    CHECK_FALSE(scenario.answer.empty());
  }
}

}  // namespace
}  // namespace lanewise::sim
