#include "sim/device/api_error.hpp"

#include <fmt/format.h>

namespace lanewise::device {

ApiError::ApiError(ErrorCode error_code, const std::string& problem)
    : code(error_code), message(problem), deduplication_key(problem) {}

ApiError::ApiError(ErrorCode error_code, AddressArgument argument, std::string_view problem,
                   sim::FindingKind kind)
    : code(error_code),
      finding_kind(kind),
      message(fmt::format("{} {:#x} {}", argument.parameter_name, argument.value, problem)),
      deduplication_key(fmt::format("{} {}", argument.parameter_name, problem)) {}

sim::Finding make_finding(const ApiError& error, std::string_view call_name,
                          std::string_view error_name) {
  const char* fault_class = error.finding_kind == sim::FindingKind::OutOfBounds
                                ? "Out-of-bounds access in a CUDA call"
                                : "Invalid CUDA call";
  return {.kind = error.finding_kind,
          .message = fmt::format("{}: {}: {}.", fault_class, call_name, error.message),
          .reason = fmt::format("The call fails with {} and has no effect.", error_name)};
}

}  // namespace lanewise::device
