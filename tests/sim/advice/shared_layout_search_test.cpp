#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/sim/advice/advice_fixture.hpp"

namespace lanewise::sim {
namespace {

TEST_CASE("the suggested padding and swizzle cost the predicted number of wavefronts") {
  struct LayoutTestCase {
    std::string_view declaration;
    std::string_view element;
    std::string_view expected_prefix;
    std::string_view new_declaration;
    std::string_view new_element;
  };
  const auto make_transpose = [](std::string_view declaration, std::string_view element) {
    return AdviceFixture(fmt::format(R"(
      __shared__ int {};
      auto at = [](int r, int c) -> int& {{ int i = r * 32 + c; return {}; }};
      at(threadIdx.y, t) = in[t];
      __syncthreads();
      out[threadIdx.y * 32 + t] = at(t, threadIdx.y);)",
                                     declaration, element),
                         {32, 32});
  };
  for (const LayoutTestCase& test_case :
       {LayoutTestCase{"s[32][32]", "s[r][c]", "Declare s as s[32][33].", "s[32][33]", "s[r][c]"},
        LayoutTestCase{"s[32][32]", "s[r][c]", "Use s[r][c ^ (r % 32)] for", "s[32][32]",
                       "s[r][c ^ (r % 32)]"},
        LayoutTestCase{"s[1024]", "s[i]", "Resize s to 1055 elements, and use s[i + i / 32] for",
                       "s[1055]", "s[i + i / 32]"},
        LayoutTestCase{"s[1024]", "s[i]", "Use s[i ^ (i / 32 % 32)] for", "s[1024]",
                       "s[i ^ (i / 32 % 32)]"}}) {
    INFO(test_case.expected_prefix);
    const AdviceFixture before = make_transpose(test_case.declaration, test_case.element);
    const std::vector<LayoutSuggestion> layouts = before.get_advice().layouts;
    const auto layout = std::ranges::find_if(layouts, [&](const LayoutSuggestion& candidate) {
      return candidate.message.starts_with(test_case.expected_prefix);
    });
    REQUIRE(layout != layouts.end());
    CHECK(layout->current_wavefronts ==
          before.run().get_machine().get_counters().shared_wavefronts);
    CHECK(layout->suggested_wavefronts == 64);
    CHECK(make_transpose(test_case.new_declaration, test_case.new_element)
              .run()
              .get_machine()
              .get_counters()
              .shared_wavefronts == 64);
  }
}

}  // namespace
}  // namespace lanewise::sim
