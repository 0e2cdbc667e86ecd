// Fuzzes the PTX parser, including name lookup, line information and DWARF.

#include "ptx/debug/declaration_recovery.hpp"
#include "ptx/kernel_lookup.hpp"
#include "ptx/parser.hpp"
#include "tests/fuzz/fuzz_helpers.hpp"

using namespace lanewise;

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  return fuzz::ignore_input_error([&] {
    const ptx::Module module = ptx::parse_module({data, size}, "input.ptx");
    ptx::format_declarations_comment(module);
    ptx::find_kernel(module, "sum<float, 256>");
  });
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                    unsigned seed) {
  fuzz::RandomGenerator random(seed);
  return fuzz::copy_mutation(fuzz::mutate_text({data, size}, random), data, max_size);
}
