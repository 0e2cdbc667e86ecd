// The entry points for code built with `--default-stream per-thread`. Each forwards to the regular
// call, with stream 0 meaning the calling thread's default stream.

#include <utility>

#include "sim/shim/cudart/api_call.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the runtime's
extern "C" cudaError_t __cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t);

// Deprecated calls have such entry points too.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace {

template <auto Call, class... Arguments>
auto make_per_thread_wrapper(cudaError_t (* /*call*/)(Arguments...)) {
  return +[](Arguments... arguments) {
    auto& default_stream = lanewise::cudart::get_default_stream();
    const auto previous_stream = std::exchange(default_stream, lanewise::device::kPerThreadStream);
    const cudaError_t status = Call(arguments...);
    default_stream = previous_stream;
    return status;
  };
}

}  // namespace

// Defines the entry point as a GNU ifunc, so that it takes the signature of the wrapped call.
#define LANEWISE_PER_THREAD(call, suffix)                                     \
  extern "C" {                                                                \
  [[gnu::used]] static auto resolve##call() {                                 \
    return reinterpret_cast<void (*)()>(make_per_thread_wrapper<call>(call)); \
  }                                                                           \
  [[gnu::ifunc("resolve" #call)]] void call##_##suffix();                     \
  }

#include "cuda_per_thread_calls.inc"

#pragma GCC diagnostic pop
