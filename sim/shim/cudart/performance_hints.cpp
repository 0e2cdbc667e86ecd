// API calls that only tune performance or control a profiler. The simulator treats them as no-ops.

#include "sim/shim/cudart/api_call.hpp"

using namespace lanewise::cudart;

namespace {

cudaError_t handle_no_op_call(const char* call_name, cudaStream_t stream = nullptr) {
  return handle_api_call(call_name, [&](Runtime& runtime) {
    runtime.context.get_streams().validate_handle(get_stream_handle(stream));
  });
}

}  // namespace

extern "C" cudaError_t cudaProfilerStart() { return handle_no_op_call(__func__); }
extern "C" cudaError_t cudaProfilerStop() { return handle_no_op_call(__func__); }

cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return handle_no_op_call(__func__); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) {
  return handle_no_op_call(__func__);
}

cudaError_t cudaMemAdvise(const void* /*pointer*/, size_t /*size*/, cudaMemoryAdvise /*advice*/,
                          cudaMemLocation /*location*/) {
  return handle_no_op_call(__func__);
}

cudaError_t cudaMemPrefetchAsync(const void* /*pointer*/, size_t /*size*/,
                                 cudaMemLocation /*location*/, unsigned /*flags*/,
                                 cudaStream_t stream) {
  return handle_no_op_call(__func__, stream);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* /*pointer*/, size_t /*size*/,
                                     unsigned /*flags*/) {
  return handle_no_op_call(__func__, stream);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int /*device*/) {
  return handle_api_call(__func__, [&](Runtime& runtime) {
    checked_deref(pool, "memPool") = reinterpret_cast<cudaMemPool_t>(&runtime.context);
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/,
                                    void* /*value*/) {
  return handle_no_op_call(__func__);
}
