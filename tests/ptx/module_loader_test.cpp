#include "ptx/module_loader.hpp"

#include <doctest/doctest.h>

#include "tests/ptx/parser_helpers.hpp"

namespace lanewise::ptx::test {
namespace {

TEST_CASE("PTX loads with no compiler, and CUDA C++ goes to the compiler that is set") {
  const SourceCompiler original = set_source_compiler(nullptr);
  CHECK(load_module_from_text(".version 9.0 .target sm_90", "k.PTX")->sm_version == 90);
  CHECK(contains(capture_input_error([] { load_module_from_text("", "k.cu"); }),
                 "k.cu: cannot compile CUDA C++: this build of Lanewise has no compiler"));

  set_source_compiler([](std::string text, const std::filesystem::path&, const CompileOptions&) {
    return Module{.name = std::move(text)};
  });
  CHECK(load_module_from_text("the source", "k.cu")->name == "the source");
  set_source_compiler(original);
}

}  // namespace
}  // namespace lanewise::ptx::test
