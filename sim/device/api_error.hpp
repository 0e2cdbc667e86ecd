#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "sim/check/finding.hpp"

namespace lanewise::device {

/// The result of an API call. Each shim translates it to the codes of its own API.
enum class ErrorCode : u8 {
  Success,

  InvalidValue,
  InvalidPitch,
  InvalidCopyDirection,
  InvalidHandle,
  InvalidDevice,
  InvalidKernel,
  InvalidSymbol,
  OutOfMemory,
  UnsupportedLimit,
  HostMemoryAlreadyRegistered,
  HostMemoryNotRegistered,
  CooperativeLaunchTooLarge,
  LaunchOutOfResources,
  InvalidClusterSize,
  NoKernelImage,
  NotReady,

  // Kernel faults:
  IllegalAddress,
  MisalignedAddress,
  IllegalInstruction,
  AssertionFailed,
  LaunchFailure,
  LaunchTimeout,
  NotSupported,
};

/// A pointer or a handle that was passed to an API call.
struct AddressArgument {
  AddressArgument(std::string_view name, u64 handle) : parameter_name(name), value(handle) {}
  AddressArgument(std::string_view name, const void* pointer)
      : AddressArgument(name, reinterpret_cast<u64>(pointer)) {}

  std::string_view parameter_name;
  u64 value;
};

/// Ends an API call as it would fail on a GPU. What the simulator does not support is an InputError
/// instead.
struct ApiError : std::exception {
  /// An error that is not the program's mistake, such as a failed probe or an earlier kernel fault.
  explicit ApiError(ErrorCode error_code) : code(error_code) {}
  /// A mistake. It is also reported as a finding, because programs often ignore return codes.
  ApiError(ErrorCode error_code, const std::string& problem);
  /// A mistake with a message such as "stream 0x1000 does not exist".
  ApiError(ErrorCode error_code, AddressArgument argument, std::string_view problem,
           sim::FindingKind kind = sim::FindingKind::InvalidCall);

  bool is_mistake() const { return !message.empty(); }
  const char* what() const noexcept override { return message.c_str(); }

  ErrorCode code;
  sim::FindingKind finding_kind = sim::FindingKind::InvalidCall;
  std::string message;
  /// Equal for mistakes that differ only in an address, such as those of one loop.
  std::string deduplication_key;
};

/// The finding for the mistake `error` in the call `call_name`, which returns `error_name`.
sim::Finding make_finding(const ApiError& error, std::string_view call_name,
                          std::string_view error_name);

}  // namespace lanewise::device
