#include "sim/shim/cudart/unsupported_calls.hpp"

#include "sim/shim/cudart/api_call.hpp"
#include "support/input_error.hpp"

int lanewise::cudart::handle_unsupported_call(const char* call_name) {
  return handle_api_call_ignoring_fault(call_name, [](Runtime&) {
    throw InputError("Lanewise does not support this call; docs/programs.md lists those it does");
  });
}

// This call returns no error code, so a stub would leave its result undefined.
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
