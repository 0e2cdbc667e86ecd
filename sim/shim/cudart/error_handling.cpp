#include <algorithm>
#include <array>
#include <utility>

#include "sim/shim/cudart/api_call.hpp"

namespace lanewise::cudart {
namespace {

struct ErrorText {
  cudaError_t code;
  const char* text;
};

#define LANEWISE_ERROR(name) {name, #name},
constexpr auto kErrorNames = std::to_array<ErrorText>({
    {cudaSuccess, "cudaSuccess"},
#include "cuda_errors.inc"
});

// The errors that the runtime shim can return, with the same text as in the real runtime.
constexpr auto kErrorDescriptions = std::to_array<ErrorText>({
    {cudaSuccess, "no error"},
    {cudaErrorInvalidValue, "invalid argument"},
    {cudaErrorMemoryAllocation, "out of memory"},
    {cudaErrorInvalidConfiguration, "invalid configuration argument"},
    {cudaErrorInvalidPitchValue, "invalid pitch argument"},
    {cudaErrorInvalidSymbol, "invalid device symbol"},
    {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
    {cudaErrorMissingConfiguration, "__global__ function call is not configured"},
    {cudaErrorInvalidDeviceFunction, "invalid device function"},
    {cudaErrorInvalidDevice, "invalid device ordinal"},
    {cudaErrorUnsupportedLimit, "limit is not supported on this architecture"},
    {cudaErrorInvalidResourceHandle, "invalid resource handle"},
    {cudaErrorNoKernelImageForDevice, "no kernel image is available for execution on the device"},
    {cudaErrorNotReady, "device not ready"},
    {cudaErrorIllegalAddress, "an illegal memory access was encountered"},
    {cudaErrorLaunchTimeout, "the launch timed out and was terminated"},
    {cudaErrorAssert, "device-side assert triggered"},
    {cudaErrorHostMemoryAlreadyRegistered,
     "part or all of the requested memory range is already mapped"},
    {cudaErrorHostMemoryNotRegistered, "pointer does not correspond to a registered memory region"},
    {cudaErrorIllegalInstruction, "an illegal instruction was encountered"},
    {cudaErrorMisalignedAddress, "misaligned address"},
    {cudaErrorLaunchFailure, "unspecified launch failure"},
    {cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"},
    {cudaErrorNotSupported, "operation not supported"},
    {cudaErrorUnknown, "unknown error"},
});

}  // namespace
}  // namespace lanewise::cudart

using namespace lanewise::cudart;

const char* cudaGetErrorName(cudaError_t error) {
  const auto* entry = std::ranges::find(kErrorNames, error, &ErrorText::code);
  return entry == kErrorNames.end() ? "unrecognized error code" : entry->text;
}

const char* cudaGetErrorString(cudaError_t error) {
  const auto* entry = std::ranges::find(kErrorDescriptions, error, &ErrorText::code);
  return entry == kErrorDescriptions.end() ? cudaGetErrorName(error) : entry->text;
}

cudaError_t cudaPeekAtLastError() {
  handle_api_call(__func__, [](Runtime&) {});  // Makes a sticky error the last error again.
  return get_last_error();
}

cudaError_t cudaGetLastError() {
  cudaPeekAtLastError();
  return std::exchange(get_last_error(), cudaSuccess);
}
