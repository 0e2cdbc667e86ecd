// Runs one workload through OpenCL: on PoCL, or under `oclgrind`. The benchmark compiles it with
// the system's compiler, against the system's OpenCL, and starts it in this directory.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include "workloads.hpp"

using namespace lanewise::bench;

cl::Program compile() {
  cl::Program program("#include \"opencl.h\"\n#include \"kernels.cu\"\n");
  program.build("-I.");
  return program;
}

int main(int argc, char** argv) {
  const int status = host_main(argc, argv, [](const Workload& workload, auto&& a, auto&& b, auto& out) {
    static const cl::Program program = compile();
    cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::Buffer, int> kernel(program, workload.name);
    const cl::Buffer left(a.begin(), a.end(), true), right(b.begin(), b.end(), true);
    const cl::Buffer result(out.begin(), out.end(), false);
    const auto [x, y] = workload.block;
    const cl::EnqueueArgs shape(cl::NDRange(workload.grid[0] * x, workload.grid[1] * y),
                                cl::NDRange(x, y));
    const auto launch = [&] { kernel(shape, left, right, result, workload.n).wait(); };
    const Seconds seconds = measure_seconds(launch);
    cl::copy(result, out.begin(), out.end());
    // PoCL compiles a kernel again for a large grid, so its second launch is the one that counts.
    const bool compiles = cl::Platform::getDefault().getInfo<CL_PLATFORM_NAME>() != "Oclgrind";
    return compiles ? measure_seconds(launch) : seconds;
  });
  // Oclgrind has gone before OpenCL's static objects are destroyed, and they then crash.
  std::fflush(stdout);
  std::_Exit(status);
}
