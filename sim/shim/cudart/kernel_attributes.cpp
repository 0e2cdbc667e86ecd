#include <utility>

#include <fmt/format.h>

#include "sim/machine/device_spec.hpp"
#include "sim/shim/cudart/api_call.hpp"
#include "support/input_error.hpp"

using namespace lanewise;
using namespace lanewise::cudart;

namespace {

cudaError_t query_occupancy(const char* call_name, int* block_count, const void* function,
                            int block_size, size_t shared_bytes) {
  return handle_api_call(call_name, [&](Runtime& runtime) {
    checked_deref(block_count, "numBlocks") = static_cast<int>(
        runtime.symbols.get_kernel(function).get_max_active_blocks(block_size, shared_bytes));
  });
}

}  // namespace

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return handle_api_call(__func__, [&](Runtime& runtime) {
    const device::Kernel& kernel = runtime.symbols.get_kernel(function);
    checked_deref(attributes, "attr") = {
        .sharedSizeBytes = kernel.get_static_shared_bytes(),
        .maxThreadsPerBlock = static_cast<int>(kernel.get_max_threads_per_block()),
        .numRegs = static_cast<int>(kernel.get_register_count()),
        .ptxVersion = static_cast<int>(kernel.get_module().module->sm_version),
        .binaryVersion = sim::kDeviceSpec.compute_capability,
        .maxDynamicSharedSizeBytes = static_cast<int>(kernel.get_max_dynamic_shared_bytes()),
        .preferredShmemCarveout = cudaSharedmemCarveoutDefault};
  });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return handle_api_call(__func__, [&](Runtime& runtime) {
    device::Kernel& kernel = runtime.symbols.get_kernel(function);
    if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
      kernel.set_max_dynamic_shared_bytes(value);
    } else if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed) {
      kernel.set_allows_non_portable_clusters(value != 0);
    } else if (attribute != cudaFuncAttributePreferredSharedMemoryCarveout) {
      throw InputError(fmt::format("Lanewise does not support attr {} (a cudaFuncAttribute)",
                                   std::to_underlying(attribute)));
    }
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache /*preference*/) {
  return handle_api_call(__func__, [&](Runtime& runtime) { runtime.symbols.get_kernel(function); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* block_count, const void* function,
                                                          int block_size, size_t shared_bytes) {
  return query_occupancy(__func__, block_count, function, block_size, shared_bytes);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* block_count,
                                                                   const void* function,
                                                                   int block_size,
                                                                   size_t shared_bytes,
                                                                   unsigned /*flags*/) {
  return query_occupancy(__func__, block_count, function, block_size, shared_bytes);
}
