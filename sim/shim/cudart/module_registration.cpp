// The calls that nvcc-generated code makes at program startup and exit.

#include "sim/shim/cudart/api_call.hpp"

using namespace lanewise::cudart;

// NOLINTBEGIN(bugprone-reserved-identifier): the names are the runtime's
extern "C" {

RegisteredBinary* __cudaRegisterFatBinary(const void* fatbin_wrapper) {
  RegisteredBinary* binary = nullptr;
  handle_api_call_ignoring_fault(
      __func__, [&](Runtime& runtime) { binary = &runtime.symbols.add_binary(fatbin_wrapper); });
  return binary;
}

void __cudaRegisterFatBinaryEnd(RegisteredBinary* /*binary*/) {}

// Static destructors may still launch kernels, so everything stays registered.
void __cudaUnregisterFatBinary(RegisteredBinary* /*binary*/) {}

// The next three functions receive further arguments, which duplicate information in the PTX.
void __cudaRegisterFunction(RegisteredBinary* binary, const void* host_function,
                            const char* /*device*/, const char* name) {
  handle_api_call_ignoring_fault(__func__, [&](Runtime& runtime) {
    runtime.symbols.add_kernel(host_function, *binary, name);
  });
}

void __cudaRegisterVar(RegisteredBinary* binary, const void* host_variable, const char* /*device*/,
                       const char* name) {
  handle_api_call_ignoring_fault(__func__, [&](Runtime& runtime) {
    runtime.symbols.add_variable(host_variable, *binary, name);
  });
}

void __cudaRegisterManagedVar(RegisteredBinary* binary, void** pointer, const char* /*device*/,
                              const char* name) {
  handle_api_call_ignoring_fault(
      __func__, [&](Runtime&) { binary->managed_variables.push_back({name, pointer}); });
}

/// Called before the first host access to a managed variable.
char __cudaInitModule(RegisteredBinary* binary) {
  handle_api_call_ignoring_fault("a __managed__ variable",
                                 [&](Runtime& runtime) { runtime.symbols.load_binary(*binary); });
  return 1;
}
}
// NOLINTEND(bugprone-reserved-identifier)
