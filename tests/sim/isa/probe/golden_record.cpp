#include "tests/sim/isa/probe/golden_record.hpp"

#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/isa/small_floats.hpp"
#include "support/content_hash.hpp"
#include "support/file_io.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim::probe {
namespace {

using ptx::Type;

constexpr std::string_view kRecordHeader = "lanewise-isa-record 1";
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Selects the edge values of the first operand and an evenly spaced subset of the other results.
ValueColumns select_samples(const ValueColumns& results) {
  ValueColumns selected;
  for (u32 i = 0; i < results.size(); ++i) {
    if (i < kMaxEdgeValues || i % 23 == 0) selected.push_back(results[i]);
  }
  return selected;
}

double decode_float(Type type, u64 bits) {
  if (type == Type::F64) return std::bit_cast<double>(bits);
  if (type == Type::F32) return std::bit_cast<float>(static_cast<u32>(bits));
  return type == Type::F16 ? F16::widen(bits) : Bf16::widen(bits);
}

double compute_scalar_error(Type type, ErrorBound bound, u64 a, u64 b) {
  if (a == b) return 0;
  const double absolute_error = std::abs(decode_float(type, a) - decode_float(type, b));
  if (std::isnan(absolute_error)) return kInfinity;
  const auto ulp_error = static_cast<double>(std::max(a, b) - std::min(a, b));
  return std::min(bound.ulps > 0 ? ulp_error / static_cast<double>(bound.ulps) : kInfinity,
                  bound.absolute > 0 ? absolute_error / bound.absolute : kInfinity);
}

}  // namespace

GoldenRecord GoldenRecord::from_results(
    const std::function<ValueColumns(const InstructionTestCase&)>& get_results) {
  GoldenRecord record;
  for (const InstructionTestCase& test_case : get_all_test_cases()) {
    if (test_case.get_error_bound().is_exact()) {
      std::string& digest = record.digests[test_case.family];
      digest += test_case.name;
      digest += pack_results(test_case, get_results(test_case));
      digest = hash_content(digest).substr(0, 16);
    } else {
      record.samples[test_case.name] = select_samples(get_results(test_case));
    }
  }
  return record;
}

std::string GoldenRecord::serialize() const {
  std::string text = fmt::format("{}\n{}\n", kRecordHeader, device);
  for (const auto& [family, digest] : digests) text += fmt::format("exact {} {}\n", family, digest);
  for (const auto& [name, values] : samples) {
    text += fmt::format("sample {} {:x}\n", name, fmt::join(values, " "));
  }
  return text;
}

GoldenRecord GoldenRecord::parse(const std::string& text) {
  std::istringstream lines(text);
  std::string line;
  std::getline(lines, line);
  if (line != kRecordHeader)
    throw InputError(fmt::format("the file does not start with '{}'", kRecordHeader));
  GoldenRecord record;
  std::getline(lines, record.device);
  while (std::getline(lines, line)) {
    std::istringstream words(line);
    std::string kind;
    std::string name;
    words >> kind >> name;
    if (kind == "exact") {
      words >> record.digests[name];
    } else {
      for (u64 value = 0; words >> std::hex >> value;) record.samples[name].push_back(value);
    }
  }
  return record;
}

double compute_normalized_error(const InstructionTestCase& test_case, u64 simulated, u64 measured) {
  const Type type = test_case.result_types[0];
  const ErrorBound bound = test_case.get_error_bound();
  if (bound.is_exact()) return simulated == measured ? 0 : kInfinity;
  if (type != Type::F16x2 && type != Type::Bf16x2)
    return compute_scalar_error(type, bound, simulated, measured);
  const Type element_type = type == Type::F16x2 ? Type::F16 : Type::Bf16;
  return std::max(compute_scalar_error(element_type, bound, simulated & 0xFFFF, measured & 0xFFFF),
                  compute_scalar_error(element_type, bound, simulated >> 16, measured >> 16));
}

}  // namespace lanewise::sim::probe
