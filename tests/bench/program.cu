// Runs one workload through the CUDA runtime: the real one, or Lanewise's.
#include <cub/device/device_radix_sort.cuh>
#include <map>

#include "kernels.cu"
#include "workloads.hpp"

using namespace lanewise::bench;

void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorName(error));
}

template <class T>
struct DeviceArray {
  T* data = nullptr;
  explicit DeviceArray(const std::vector<T>& host) {
    require(cudaMalloc(&data, host.size() * sizeof(T)));
    require(cudaMemcpy(data, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  }
  ~DeviceArray() { cudaFree(data); }
};

template <class Work>
Seconds device_seconds(const Work& work) {
  require(cudaDeviceSynchronize());
  return measure_seconds([&] {
    require(work());
    require(cudaDeviceSynchronize());
  });
}

Seconds time_sort(const int* in, int* out, int n) {
  std::size_t bytes = 0;
  require(cub::DeviceRadixSort::SortKeys(nullptr, bytes, in, out, n));
  const DeviceArray<char> scratch{std::vector<char>(bytes)};
  return device_seconds(
      [&] { return cub::DeviceRadixSort::SortKeys(scratch.data, bytes, in, out, n); });
}

Seconds time_kernel(const Workload& workload, void* a, void* b, void* out) {
#define ENTRY(name) {#name, reinterpret_cast<void*>(name)}
  const std::map<std::string, void*> kernels = {
      ENTRY(vecadd),    ENTRY(matmul),  ENTRY(reduce),    ENTRY(scan),    ENTRY(stencil),
      ENTRY(transpose), ENTRY(bitonic), ENTRY(histogram), ENTRY(scatter), ENTRY(gather),
      ENTRY(collatz),   ENTRY(maths),   ENTRY(shuffle),   ENTRY(ticket),  ENTRY(mma)};
  int n = workload.n;
  void* arguments[] = {&a, &b, &out, &n};
  return device_seconds([&] {
    return cudaLaunchKernel(kernels.at(workload.name), dim3(workload.grid[0], workload.grid[1]),
                            dim3(workload.block[0], workload.block[1]), arguments);
  });
}

int main(int argc, char** argv) {
  return host_main(argc, argv, [](const Workload& workload, auto&& a, auto&& b, auto& out) {
    const DeviceArray left(a), right(b), result(out);
    const Seconds seconds = workload.has_trait(Library)
                               ? time_sort((int*)left.data, (int*)result.data, workload.n)
                               : time_kernel(workload, left.data, right.data, result.data);
    require(cudaMemcpy(out.data(), result.data, out.size() * 4, cudaMemcpyDeviceToHost));
    return seconds;
  });
}
