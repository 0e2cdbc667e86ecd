#include "ui/report/text_formatter.hpp"

#include <doctest/doctest.h>

namespace lanewise::ui {
namespace {

TEST_CASE("a finding is formatted like a compiler diagnostic") {
  const ptx::Module module{.files = {{"sum.cu", "sync();\n  s[t] = 1;\n  x = s[0];\n"}}};
  const sim::Finding finding{.message = "A read races with a write.",
                             .locations = {{{0, 2}, "thread 0 writes s[0]"},
                                           {{0, 3}, "thread 1 reads s[0]"},
                                           {{0, 3}, "thread 2 reads s[0]"}},
                             .reason = "Nothing orders them.",
                             .fix = "Add a barrier.",
                             .occurrence_count = 2,
                             .step = 9,
                             .last_sync_location = ptx::Location{0, 1}};
  CHECK(TextFormatter(false).format_finding(finding, module) ==
        R"(sum.cu:3: error: A read races with a write. [shared-race]
    2 |   s[t] = 1;
      |   ^ thread 0 writes s[0]
    3 |   x = s[0];
      |   ^ thread 1 reads s[0]
      |   ^ thread 2 reads s[0]
      = why: Nothing orders them.
      = last ordered at: sum.cu:1
      = fix: Add a barrier.
      = seen: 2 times, first at step 9
)");
  CHECK(TextFormatter(true).format_finding(finding, module).contains("\x1b[1;31merror:\x1b[0m"));
}

TEST_CASE(
    "races with the same cause are grouped, and races on another array are shown separately") {
  const auto make_race = [](u32 line, const char* cell) {
    return sim::Finding{.message = cell,
                        .locations = {{{0, line}}, {{0, line + 1}}},
                        .memory_location = sim::Finding::MemoryLocation{.name = cell}};
  };
  const LaunchReport launch{
      .module = std::make_shared<ptx::Module>(ptx::Module{.files = {{"sum.cu", "a\nb\nc\nd\n"}}}),
      .kernel_name = "sum",
      .cuda_error = "cudaSuccess",
      .findings = {make_race(1, "s[0]"), make_race(1, "t[0]"), make_race(2, "s[1]"),
                   make_race(3, "s[2]")}};
  CHECK(TextFormatter(false).format_launch(launch) == R"(sum.cu:2: error: s[0] [shared-race]
    1 | a
    2 | b
      = likewise: 2 more, at sum.cu:2, 3, 4

sum.cu:2: error: t[0] [shared-race]
    1 | a
    2 | b

sum<<<1, 1>>>: 4 errors; 0 warp instructions
)");
}

}  // namespace
}  // namespace lanewise::ui
