#include "sim/shim/cudart/device_properties.hpp"

#include <fmt/format.h>

#include "sim/machine/device_spec.hpp"

namespace lanewise::cudart {
namespace {

using sim::kDeviceSpec;

cudaDeviceProp make_device_properties() {
  cudaDeviceProp properties{
      .totalGlobalMem = kDeviceSpec.global_memory_bytes,
      .sharedMemPerBlock = kDeviceSpec.default_shared_bytes_per_block,
      .regsPerBlock = kDeviceSpec.registers_per_multiprocessor,
      .warpSize = sim::kWarpSize,
      .memPitch = kDeviceSpec.max_pitch_bytes,
      .maxThreadsPerBlock = kDeviceSpec.max_threads_per_block,
      .maxThreadsDim = {kDeviceSpec.max_block_size.x, kDeviceSpec.max_block_size.y,
                        kDeviceSpec.max_block_size.z},
      .maxGridSize = {kDeviceSpec.max_grid_size.x, kDeviceSpec.max_grid_size.y,
                      kDeviceSpec.max_grid_size.z},
      .totalConstMem = kDeviceSpec.constant_memory_bytes,
      .major = kDeviceSpec.compute_capability / 10,
      .minor = kDeviceSpec.compute_capability % 10,
      .textureAlignment = kDeviceSpec.texture_alignment_bytes,
      .texturePitchAlignment = kDeviceSpec.texture_pitch_alignment_bytes,
      .multiProcessorCount = kDeviceSpec.multiprocessor_count,
      .canMapHostMemory = 1,
      .concurrentKernels = 1,
      .asyncEngineCount = kDeviceSpec.copy_engine_count,
      .unifiedAddressing = 1,
      .memoryBusWidth = kDeviceSpec.memory_bus_bits,
      .l2CacheSize = kDeviceSpec.l2_cache_bytes,
      .maxThreadsPerMultiProcessor = kDeviceSpec.max_threads_per_multiprocessor,
      .streamPrioritiesSupported = 1,
      .globalL1CacheSupported = 1,
      .localL1CacheSupported = 1,
      .sharedMemPerMultiprocessor = kDeviceSpec.shared_bytes_per_multiprocessor,
      .regsPerMultiprocessor = kDeviceSpec.registers_per_multiprocessor,
      .managedMemory = 1,
      .concurrentManagedAccess = 1,
      .computePreemptionSupported = 1,
      .canUseHostPointerForRegisteredMem = 1,
      .cooperativeLaunch = 1,
      .sharedMemPerBlockOptin = kDeviceSpec.get_max_shared_bytes_per_block(),
      .maxBlocksPerMultiProcessor = kDeviceSpec.max_blocks_per_multiprocessor,
      .reservedSharedMemPerBlock = kDeviceSpec.reserved_shared_bytes_per_block,
      .hostRegisterSupported = 1,
      .memoryPoolsSupported = 1,
      .clusterLaunch = 1,
  };
  fmt::format_to_n(properties.name, sizeof properties.name - 1, "{} (simulated by Lanewise)",
                   kDeviceSpec.name);
  return properties;
}

}  // namespace

const cudaDeviceProp& get_device_properties() {
  static const cudaDeviceProp properties = make_device_properties();
  return properties;
}

std::optional<int> find_device_attribute(cudaDeviceAttr attribute) {
  const cudaDeviceProp& p = get_device_properties();
  switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock: return p.maxThreadsPerBlock;
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY:
    case cudaDevAttrMaxBlockDimZ: return p.maxThreadsDim[attribute - cudaDevAttrMaxBlockDimX];
    case cudaDevAttrMaxGridDimX:
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: return p.maxGridSize[attribute - cudaDevAttrMaxGridDimX];
    case cudaDevAttrMaxSharedMemoryPerBlock: return p.sharedMemPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return p.sharedMemPerBlockOptin;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return p.sharedMemPerMultiprocessor;
    case cudaDevAttrReservedSharedMemoryPerBlock: return p.reservedSharedMemPerBlock;
    case cudaDevAttrTotalConstantMemory: return p.totalConstMem;
    case cudaDevAttrWarpSize: return p.warpSize;
    case cudaDevAttrMaxPitch: return p.memPitch;
    case cudaDevAttrMaxRegistersPerBlock: return p.regsPerBlock;
    case cudaDevAttrMaxRegistersPerMultiprocessor: return p.regsPerMultiprocessor;
    case cudaDevAttrClockRate: return kDeviceSpec.clock_khz;
    case cudaDevAttrMemoryClockRate: return kDeviceSpec.memory_clock_khz;
    case cudaDevAttrGlobalMemoryBusWidth: return p.memoryBusWidth;
    case cudaDevAttrL2CacheSize: return p.l2CacheSize;
    case cudaDevAttrTextureAlignment: return p.textureAlignment;
    case cudaDevAttrTexturePitchAlignment: return p.texturePitchAlignment;
    case cudaDevAttrMultiProcessorCount: return p.multiProcessorCount;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return p.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return p.maxBlocksPerMultiProcessor;
    case cudaDevAttrComputeCapabilityMajor: return p.major;
    case cudaDevAttrComputeCapabilityMinor: return p.minor;
    case cudaDevAttrComputeMode: return cudaComputeModeDefault;
    case cudaDevAttrAsyncEngineCount: return p.asyncEngineCount;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio:
      return kDeviceSpec.single_to_double_precision_ratio;
    case cudaDevAttrGpuOverlap:
    case cudaDevAttrCanMapHostMemory:
    case cudaDevAttrConcurrentKernels:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrStreamPrioritiesSupported:
    case cudaDevAttrGlobalL1CacheSupported:
    case cudaDevAttrLocalL1CacheSupported:
    case cudaDevAttrManagedMemory:
    case cudaDevAttrConcurrentManagedAccess:
    case cudaDevAttrComputePreemptionSupported:
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrHostRegisterSupported:
    case cudaDevAttrMemoryPoolsSupported:
    case cudaDevAttrCanUseHostPointerForRegisteredMem:
    case cudaDevAttrClusterLaunch: return 1;
    case cudaDevAttrKernelExecTimeout:
    case cudaDevAttrIntegrated:
    case cudaDevAttrEccEnabled:
    case cudaDevAttrTccDriver:
    case cudaDevAttrPciBusId:
    case cudaDevAttrPciDeviceId:
    case cudaDevAttrPciDomainId:
    case cudaDevAttrIsMultiGpuBoard:
    case cudaDevAttrHostNativeAtomicSupported:
    case cudaDevAttrPageableMemoryAccess:
    case cudaDevAttrPageableMemoryAccessUsesHostPageTables:
    case cudaDevAttrDirectManagedMemAccessFromHost: return 0;
    default: return std::nullopt;
  }
}

}  // namespace lanewise::cudart
