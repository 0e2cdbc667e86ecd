#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "ptx/cuda/toolkit_compiler.hpp"

int main(int argc, char** argv) {
  lanewise::ptx::set_source_compiler(lanewise::ptx::compile_with_toolkit);
  return doctest::Context(argc, argv).run();
}
