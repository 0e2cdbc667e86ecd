// Fuzzes the reader of text tables, and the detection of a data file's format.

#include "sim/scenario/array_file.hpp"
#include "support/file_io.hpp"
#include "tests/fuzz/fuzz_helpers.hpp"

using namespace lanewise;

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  for (const char* name : {"input.csv", "input.dat"}) {
    const std::filesystem::path file = fuzz::write_scratch_file(name, {data, size});
    for (const ptx::Type type : {ptx::Type::U8, ptx::Type::S64, ptx::Type::F16, ptx::Type::F64})
      fuzz::ignore_input_error([&] { sim::read_array(file, type, kMaxFileBytes); });
  }
  return 0;
}
