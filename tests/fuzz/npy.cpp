// Fuzzes the reader of NumPy files.

#include "sim/scenario/npy_file.hpp"
#include "tests/fuzz/fuzz_helpers.hpp"

using namespace lanewise;

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  return fuzz::ignore_input_error([&] {
    const sim::TypedArray values = sim::decode_npy({data, size});
    if (values.get_element_count() != 0) values.format_element(values.get_element_count() - 1);
  });
}
