// Fuzzes the reader of the fat binary that nvcc embeds in a program.

#include "sim/device/fatbin.hpp"

#include <cstring>

#include "tests/fuzz/fuzz_helpers.hpp"

using namespace lanewise;

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  // A program registers only a pointer, so the reader trusts the sizes in the container's header.
  // Make them match the input.
  constexpr u16 kHeaderBytes = 16;
  if (size < kHeaderBytes) return -1;
  std::vector<char> container(data, data + size);
  const u64 payload_bytes = size - kHeaderBytes;
  std::memcpy(&container[6], &kHeaderBytes, sizeof kHeaderBytes);
  std::memcpy(&container[8], &payload_bytes, sizeof payload_bytes);

  return fuzz::ignore_input_error([&] { device::extract_ptx(container.data()); });
}
