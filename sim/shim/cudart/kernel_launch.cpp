#include <memory>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "sim/shim/cudart/api_call.hpp"
#include "support/input_error.hpp"

using namespace lanewise;
using namespace lanewise::cudart;

namespace {

/// A `<<<>>>` expression that is being evaluated.
struct LaunchExpression {
  cudaLaunchConfig_t config;
  device::HostStack host_stack;
  /// Evaluating the arguments of one expression may launch another kernel.
  LaunchExpression* outer = nullptr;
};

/// These own their expressions. They have no destructors, since static destructors launch kernels
/// after the main thread's variables are destroyed.
thread_local LaunchExpression* pushed_expression = nullptr;
thread_local LaunchExpression* popped_expression = nullptr;

void apply_launch_attribute(const cudaLaunchAttribute& attribute, device::KernelLaunch& launch) {
  switch (attribute.id) {
    case cudaLaunchAttributeCooperative:
      launch.is_cooperative = attribute.val.cooperative != 0;
      break;
    case cudaLaunchAttributeClusterDimension: {
      const auto& cluster_dimensions = attribute.val.clusterDim;
      const sim::Dim3 size{cluster_dimensions.x, cluster_dimensions.y, cluster_dimensions.z};
      if (size != sim::Dim3{0, 0, 0}) launch.cluster = size;
      break;
    }
    case cudaLaunchAttributeProgrammaticStreamSerialization:
      launch.is_dependent = attribute.val.programmaticStreamSerializationAllowed != 0;
      break;
    // Performance hints, which do not affect results.
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributePreferredSharedMemoryCarveout: break;
    default:
      throw InputError(
          fmt::format("Lanewise does not support the attribute id {} (a cudaLaunchAttributeID)",
                      std::to_underlying(attribute.id)));
  }
}

cudaError_t launch_kernel(const char* call_name, const cudaLaunchConfig_t* config,
                          const void* function, void** arguments) {
  return handle_api_call(call_name, [&](Runtime& runtime) {
    const auto [grid, block, shared_bytes, stream, attributes, attribute_count] =
        checked_deref(config, "config");
    device::KernelLaunch launch{.kernel = runtime.symbols.get_kernel_handle(function),
                                .grid = {grid.x, grid.y, grid.z},
                                .block = {block.x, block.y, block.z},
                                .dynamic_shared_bytes = shared_bytes};
    for (const cudaLaunchAttribute& attribute : std::span(attributes, attribute_count))
      apply_launch_attribute(attribute, launch);
    launch.parameters =
        runtime.context.get_modules().get_kernel(launch.kernel).pack_arguments(arguments);
    runtime.context.submit(std::move(launch), make_async_submission(call_name, stream));
  });
}

}  // namespace

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  return launch_kernel(__func__, config, function, arguments);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  const cudaLaunchConfig_t config{grid, block, shared_bytes, stream};
  return launch_kernel(__func__, &config, function, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block,
                                        void** arguments, size_t shared_bytes,
                                        cudaStream_t stream) {
  cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config{grid, block, shared_bytes, stream, &cooperative, 1};
  return launch_kernel(__func__, &config, function, arguments);
}

// The calls that nvcc generates for `<<<>>>`. A kernel's handle is the address of its host stub.
// NOLINTBEGIN(bugprone-reserved-identifier): the names are the runtime's
extern "C" {

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  pushed_expression = new LaunchExpression{
      {grid, block, shared_bytes, stream}, device::HostStack::capture(), pushed_expression};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       cudaStream_t* stream) {
  if (pushed_expression == nullptr) return get_last_error() = cudaErrorMissingConfiguration;
  delete std::exchange(popped_expression, pushed_expression);
  pushed_expression = popped_expression->outer;
  const cudaLaunchConfig_t& config = popped_expression->config;
  *grid = config.gridDim;
  *block = config.blockDim;
  *shared_bytes = config.dynamicSmemBytes;
  *stream = config.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** handle, const void* function) {
  *handle = function;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* handle, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  const std::unique_ptr<LaunchExpression> expression(std::exchange(popped_expression, nullptr));
  get_launch_expression_stack() = expression ? &expression->host_stack : nullptr;
  const cudaError_t status = cudaLaunchKernel(handle, grid, block, arguments, shared_bytes, stream);
  get_launch_expression_stack() = nullptr;
  return status;
}
}
// NOLINTEND(bugprone-reserved-identifier)
