#include "tests/sim/isa/probe/measurements.hpp"

#include <cstring>
#include <sstream>

#include <fmt/format.h>

#include "support/input_error.hpp"

namespace lanewise::sim::probe {
namespace {

constexpr std::string_view kMeasurementsHeader = "lanewise-isa-measurements 1";

std::size_t get_packed_size(const InstructionTestCase& test_case) {
  std::size_t size = 0;
  for (const ptx::Type type : test_case.result_types) size += get_register_size(type) * kInputCount;
  return size;
}

}  // namespace

std::string Measurements::serialize() const {
  std::string text = fmt::format("{}\n{}\n", kMeasurementsHeader, device);
  for (const auto& [name, bytes] : results) {
    text += fmt::format("{} {}\n{}", name, bytes.size(), bytes);
  }
  return text;
}

Measurements Measurements::parse(std::string_view bytes) {
  std::istringstream stream{std::string(bytes)};
  std::string word;
  std::getline(stream, word);
  if (word != kMeasurementsHeader)
    throw InputError(fmt::format("the file does not start with '{}'", kMeasurementsHeader));
  Measurements measurements;
  std::getline(stream, measurements.device);
  for (std::size_t size = 0; stream >> word >> size;) {
    std::string& results = measurements.results[word];
    results.resize(std::min(size, bytes.size()));
    if (!stream.ignore().read(results.data(), static_cast<std::streamsize>(results.size()))) {
      throw InputError(fmt::format("the results of {} are cut short", word));
    }
  }
  return measurements;
}

std::string pack_results(const InstructionTestCase& test_case, const ValueColumns& results) {
  // The padding lets every memcpy have the same constant size.
  std::string bytes(get_packed_size(test_case) + sizeof(u64), '\0');
  char* destination = bytes.data();
  for (const u64* source = results.data(); const ptx::Type type : test_case.result_types) {
    const u32 size = get_register_size(type);
    for (u32 i = 0; i < kInputCount; ++i, destination += size)
      std::memcpy(destination, source++, sizeof(u64));
  }
  bytes.resize(get_packed_size(test_case));
  return bytes;
}

ValueColumns unpack_results(const InstructionTestCase& test_case, std::string_view bytes) {
  if (bytes.size() != get_packed_size(test_case)) {
    throw InputError(fmt::format("the results of {} have the wrong size", test_case.name));
  }
  ValueColumns results(test_case.result_types.size() * kInputCount);
  const char* source = bytes.data();
  for (u64* destination = results.data(); const ptx::Type type : test_case.result_types) {
    const u32 size = get_register_size(type);
    for (u32 i = 0; i < kInputCount; ++i, source += size) std::memcpy(destination++, source, size);
  }
  return results;
}

}  // namespace lanewise::sim::probe
