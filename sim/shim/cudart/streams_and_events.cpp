#include <bit>

#include "sim/shim/cudart/api_call.hpp"

using namespace lanewise;
using namespace lanewise::cudart;

namespace {

cudaError_t create_stream(const char* call_name, cudaStream_t* stream, unsigned flags) {
  return handle_api_call(call_name, [&](Runtime& runtime) {
    cudaStream_t& result = checked_deref(stream, "pStream");
    result = std::bit_cast<cudaStream_t>(
        runtime.context.create_stream((flags & cudaStreamNonBlocking) != 0));
  });
}

cudaError_t create_event(const char* call_name, cudaEvent_t* event, unsigned flags) {
  return handle_api_call(call_name, [&](Runtime& runtime) {
    cudaEvent_t& result = checked_deref(event, "event");
    result = std::bit_cast<cudaEvent_t>(
        runtime.context.create_event((flags & cudaEventDisableTiming) == 0));
  });
}

cudaError_t submit_host_function(const char* call_name, cudaStream_t stream,
                                 std::function<void()> function) {
  return submit_operation(device::HostFunction{std::move(function)},
                          make_async_submission(call_name, stream));
}

}  // namespace

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return create_stream(__func__, stream, 0); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return create_stream(__func__, stream, flags);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return create_stream(__func__, stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return handle_api_call(__func__, [&](Runtime& runtime) {
    runtime.context.get_streams().destroy_stream(get_stream_handle(stream));
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return handle_api_call(__func__, [&](Runtime& runtime) {
    runtime.context.synchronize_stream(get_stream_handle(stream));
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return handle_api_call(
      __func__, [&](Runtime& runtime) { runtime.context.query_stream(get_stream_handle(stream)); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return submit_operation(device::EventWait{get_event_handle(event)},
                          make_async_submission(__func__, stream));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return handle_api_call(__func__, [&](Runtime& runtime) {
    runtime.context.get_streams().validate_handle(get_stream_handle(stream));
    checked_deref(status, "pCaptureStatus") = cudaStreamCaptureStatusNone;
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* user_data) {
  return submit_host_function(__func__, stream, [=] { function(user_data); });
}

// Unlike a host function, a callback also runs after a kernel fault, and receives its error.
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void* user_data, unsigned /*flags*/) {
  const cudaError_t status =
      submit_host_function(__func__, stream, [=] { callback(stream, cudaSuccess, user_data); });
  if (status != cudaSuccess && status != cudaErrorInvalidResourceHandle)
    callback(stream, status, user_data);
  return status;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return create_event(__func__, event, 0); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return create_event(__func__, event, flags);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return handle_api_call(__func__, [&](Runtime& runtime) {
    runtime.context.get_events().destroy_event(get_event_handle(event));
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return submit_operation(device::EventRecord{get_event_handle(event)},
                          make_async_submission(__func__, stream));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return submit_operation(device::EventRecord{get_event_handle(event)},
                          make_async_submission(__func__, stream));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return handle_api_call(__func__, [&](Runtime& runtime) {
    runtime.context.synchronize_event(get_event_handle(event));
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return handle_api_call(
      __func__, [&](Runtime& runtime) { runtime.context.query_event(get_event_handle(event)); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return handle_api_call(__func__, [&](Runtime& runtime) {
    float& result = checked_deref(milliseconds, "ms");
    result = static_cast<float>(
        runtime.context.get_elapsed_time_ms(get_event_handle(start), get_event_handle(end)));
  });
}
