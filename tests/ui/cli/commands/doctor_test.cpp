#include <doctest/doctest.h>

#include "tests/ui/cli/run_command.hpp"

namespace lanewise::ui {
namespace {

TEST_CASE("doctor tests each component, and passes without a GPU") {
  const CommandResult result = run_lanewise(ScenarioDirectory(), {"doctor"});
  CHECK(result.exit_status == 0);
  CHECK(result.stdout_text.contains("ok   whole programs"));
  CHECK(result.stdout_text.contains("no   GPU"));
}

}  // namespace
}  // namespace lanewise::ui
