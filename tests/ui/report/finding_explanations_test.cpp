#include "ui/report/finding_explanations.hpp"

#include <doctest/doctest.h>

#include "sim/check/finding.hpp"
#include "support/input_error.hpp"

namespace lanewise::ui {
namespace {

TEST_CASE("every kind of finding is listed and explained") {
  for (const sim::FindingKind kind : sim::get_all_finding_kinds()) {
    const std::string name(get_name(kind));
    CHECK(explain_finding_kind(name).starts_with(name + ": "));
    CHECK(explain_finding_kind("").contains(name + " "));
  }
  CHECK(explain_finding_kind("Shared-Race") == explain_finding_kind("shared-race"));
  CHECK_THROWS_AS(explain_finding_kind("races"), InputError);
}

}  // namespace
}  // namespace lanewise::ui
