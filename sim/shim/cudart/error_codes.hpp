#pragma once

#include <driver_types.h>

#include "sim/device/api_error.hpp"

namespace lanewise::cudart {

inline cudaError_t get_cuda_error(device::ErrorCode code) {
  using enum device::ErrorCode;
  switch (code) {
    case Success: return cudaSuccess;
    case InvalidValue: return cudaErrorInvalidValue;
    case InvalidPitch: return cudaErrorInvalidPitchValue;
    case InvalidCopyDirection: return cudaErrorInvalidMemcpyDirection;
    case InvalidHandle: return cudaErrorInvalidResourceHandle;
    case InvalidDevice: return cudaErrorInvalidDevice;
    case InvalidKernel: return cudaErrorInvalidDeviceFunction;
    case InvalidSymbol: return cudaErrorInvalidSymbol;
    case OutOfMemory: return cudaErrorMemoryAllocation;
    case UnsupportedLimit: return cudaErrorUnsupportedLimit;
    case HostMemoryAlreadyRegistered: return cudaErrorHostMemoryAlreadyRegistered;
    case HostMemoryNotRegistered: return cudaErrorHostMemoryNotRegistered;
    case CooperativeLaunchTooLarge: return cudaErrorCooperativeLaunchTooLarge;
    case LaunchOutOfResources: return cudaErrorLaunchOutOfResources;
    case InvalidClusterSize: return cudaErrorInvalidClusterSize;
    case NoKernelImage: return cudaErrorNoKernelImageForDevice;
    case NotReady: return cudaErrorNotReady;
    case IllegalAddress: return cudaErrorIllegalAddress;
    case MisalignedAddress: return cudaErrorMisalignedAddress;
    case IllegalInstruction: return cudaErrorIllegalInstruction;
    case AssertionFailed: return cudaErrorAssert;
    case LaunchFailure: return cudaErrorLaunchFailure;
    case LaunchTimeout: return cudaErrorLaunchTimeout;
    case NotSupported: return cudaErrorNotSupported;
  }
  return cudaErrorUnknown;
}

}  // namespace lanewise::cudart
