#include <future>

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include "support/input_error.hpp"
#include "tests/sim/isa/probe/kernel_generator.hpp"
#include "tests/sim/isa/probe/measurements.hpp"

namespace lanewise::sim::probe {
namespace {

/// Calls the CUDA driver function `name`. The driver is loaded lazily, so that the tests run
/// without one.
template <class Function, class... Args>
void call_driver(const char* name, Args... args) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* const function = driver != nullptr ? dlsym(driver, name) : nullptr;
  if (function == nullptr) throw InputError(fmt::format("no CUDA driver provides {}", name));
  if (const CUresult status = reinterpret_cast<Function*>(function)(args...)) {
    throw InputError(fmt::format("{} failed with CUDA error {}", name, static_cast<int>(status)));
  }
}

// Two macros, so that the name is stringized after cuda.h has added its version suffix.
#define DRIVER(function, ...) DRIVER_SYMBOL(function, __VA_ARGS__)
#define DRIVER_SYMBOL(function, ...) call_driver<decltype(function)>(#function, __VA_ARGS__)

std::string describe_device(CUdevice device) {
  std::array<char, 128> name{};
  int version = 0;
  DRIVER(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device);
  DRIVER(cuDriverGetVersion, &version);
  return fmt::format("{}, driver for CUDA {}.{}", name.data(), version / 1000, version % 1000 / 10);
}

CUmodule compile_module(CUcontext context, std::span<const InstructionTestCase> test_cases) {
  DRIVER(cuCtxSetCurrent, context);
  CUmodule module = nullptr;
  DRIVER(cuModuleLoadData, &module, generate_ptx_module(test_cases).c_str());
  return module;
}

ValueColumns launch_kernel(CUfunction kernel, const InstructionTestCase& test_case,
                           CUdeviceptr device_input, CUdeviceptr device_output) {
  const ValueColumns& operands = get_test_operands(test_case);
  ValueColumns results(test_case.result_types.size() * kInputCount);
  DRIVER(cuMemcpyHtoD, device_input, operands.data(), operands.size() * sizeof(u64));
  DRIVER(cuMemsetD8, device_output, u8{0}, results.size() * sizeof(u64));
  std::array<void*, 2> arguments{&device_input, &device_output};
  DRIVER(cuLaunchKernel, kernel, kInputCount / kThreadsPerBlock, 1, 1, kThreadsPerBlock, 1, 1, 0,
         nullptr, arguments.data(), nullptr);
  DRIVER(cuMemcpyDtoH, results.data(), device_output, results.size() * sizeof(u64));
  return results;
}

}  // namespace

Measurements measure_on_gpu(std::string_view prefix) {
  constexpr std::size_t kFormsPerModule = 400;
  constexpr std::size_t kBufferBytes = sizeof(u64) * kInputCount * 32;

  CUdevice device = 0;
  CUcontext context = nullptr;
  CUdeviceptr device_input = 0;
  CUdeviceptr device_output = 0;
  DRIVER(cuInit, 0);
  DRIVER(cuDeviceGet, &device, 0);
  DRIVER(cuDevicePrimaryCtxRetain, &context, device);
  DRIVER(cuCtxSetCurrent, context);
  DRIVER(cuMemAlloc, &device_input, kBufferBytes);
  DRIVER(cuMemAlloc, &device_output, kBufferBytes);

  std::vector<InstructionTestCase> test_cases = get_all_test_cases();
  std::erase_if(test_cases, [&](const InstructionTestCase& test_case) {
    return !test_case.name.starts_with(prefix);
  });
  std::vector<std::shared_future<CUmodule>> modules;
  for (std::size_t first = 0; first < test_cases.size(); first += kFormsPerModule) {
    const std::size_t count = std::min(kFormsPerModule, test_cases.size() - first);
    modules.emplace_back(std::async(std::launch::async, compile_module, context,
                                    std::span(test_cases).subspan(first, count)));
  }

  Measurements measurements{.device = describe_device(device)};
  for (std::size_t i = 0; i < test_cases.size(); ++i) {
    CUfunction kernel = nullptr;
    DRIVER(cuModuleGetFunction, &kernel, modules[i / kFormsPerModule].get(),
           fmt::format("form_{}", i % kFormsPerModule).c_str());
    measurements.results[test_cases[i].name] = pack_results(
        test_cases[i], launch_kernel(kernel, test_cases[i], device_input, device_output));
  }
  return measurements;
}

}  // namespace lanewise::sim::probe
