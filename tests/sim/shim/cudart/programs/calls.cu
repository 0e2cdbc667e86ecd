// Uses the runtime correctly, and exits with the number of failed expectations.
#include <cstdio>
#include <cstring>
#include <vector>

static int failure_count = 0;
#define EXPECT(condition) \
  if (!(condition)) ++failure_count, std::printf("line %d: %s\n", __LINE__, #condition)
#define CALL(call) EXPECT((call) == cudaSuccess)

struct Affine {
  char scale;
  double offset;
};

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int total;
__managed__ int visits = 40;

template <class T>
static __global__ void transform(char first, Affine affine, T* data) {
  data[first + threadIdx.x] = data[first + threadIdx.x] * affine.scale + affine.offset;
}

__global__ void weigh() {
  atomicAdd(&total, weights[threadIdx.x]);
  if (threadIdx.x == 0) ++visits;
}

__global__ void stage(int* out) {
  extern __shared__ int staged[];
  staged[20000] = 7;
  *out = staged[20000];
}

__global__ void greet() { printf("device %d\n", threadIdx.x); }

void test_device_memory() {
  std::vector<float> host = {1, 2, 3, 4};
  float *a, *b;
  CALL(cudaMalloc(&a, 16));
  CALL(cudaMalloc(&b, 16));
  CALL(cudaMemcpy(a, host.data(), 16, cudaMemcpyHostToDevice));
  transform<<<1, 3>>>(1, {2, 0.5}, a);
  CALL(cudaMemcpy(b, a, 16, cudaMemcpyDefault));
  CALL(cudaMemset(b + 3, 0, 4));
  CALL(cudaMemcpy(host.data(), b, 16, cudaMemcpyDeviceToHost));
  EXPECT((host == std::vector<float>{1, 4.5, 6.5, 0}));
  CALL(cudaFree(a));
  CALL(cudaFree(nullptr));

  char *rows, text[] = "abcdef";
  size_t pitch;
  CALL(cudaMallocPitch(&rows, &pitch, 3, 2));
  CALL(cudaMemcpy2D(rows, pitch, text, 3, 3, 2, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy2D(text, 2, rows + 1, pitch, 2, 2, cudaMemcpyDeviceToHost));
  EXPECT(std::strcmp(text, "bcefef") == 0);
  EXPECT(cudaMalloc(&a, size_t{1} << 50) == cudaErrorMemoryAllocation);
  EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation);
  CALL(cudaGetLastError());
}

void test_host_mapped_memory() {
  int *managed, *pinned, *mapped, registered[1] = {5};
  CALL(cudaMallocManaged(&managed, 4));
  CALL(cudaMallocHost(&pinned, 4));
  CALL(cudaHostRegister(registered, 4, cudaHostRegisterMapped));
  CALL(cudaHostGetDevicePointer(&mapped, registered, 0));
  *managed = 3, *pinned = 4;
  for (int* data : {managed, pinned, mapped}) transform<<<1, 1>>>(0, {10, 1}, data);
  CALL(cudaDeviceSynchronize());
  EXPECT(*managed == 31 && *pinned == 41 && *registered == 51);

  cudaPointerAttributes attributes;
  CALL(cudaPointerGetAttributes(&attributes, managed));
  EXPECT(attributes.type == cudaMemoryTypeManaged);
  CALL(cudaFree(managed));
  CALL(cudaFreeHost(pinned));
  CALL(cudaHostUnregister(registered));
}

void test_symbols() {
  int value = 100;
  ++visits;
  CALL(cudaMemcpyToSymbol(weights, &value, 4, 12));
  weigh<<<1, 4>>>();
  CALL(cudaMemcpyFromSymbol(&value, total, 4));
  EXPECT(value == 106 && visits == 42);

  CALL(cudaDeviceReset());
  weigh<<<1, 4>>>();
  CALL(cudaMemcpyFromSymbol(&value, total, 4));
  EXPECT(value == 10);
}

void test_streams_and_limits() {
  cudaStream_t stream;
  cudaEvent_t start, end;
  int *out, result = 0, blocks = 0;
  float milliseconds = 0;
  CALL(cudaStreamCreate(&stream));
  CALL(cudaEventCreate(&start));
  CALL(cudaEventCreate(&end));
  CALL(cudaMallocAsync(&out, 4, stream));
  CALL(cudaFuncSetAttribute(stage, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  CALL(cudaEventRecord(start, stream));
  stage<<<1, 1, 100000, stream>>>(out);
  CALL(cudaMemcpyAsync(&result, out, 4, cudaMemcpyDeviceToHost, stream));
  CALL(cudaLaunchHostFunc(stream, [](void* data) { ++*static_cast<int*>(data); }, &result));
  CALL(cudaEventRecord(end, stream));
  CALL(cudaEventSynchronize(end));
  CALL(cudaEventElapsedTime(&milliseconds, start, end));
  EXPECT(result == 8 && milliseconds > 0);

  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, stage, 256, 0));
  EXPECT(blocks == 8);
  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, stage, 256, 100000));
  EXPECT(blocks == 2);
  cudaDeviceProp properties;
  CALL(cudaGetDeviceProperties(&properties, 0));
  EXPECT(properties.major == 9 && properties.multiProcessorCount == 132);
  EXPECT(cudaSetDevice(1) == cudaErrorInvalidDevice);
}

int main() {
  test_device_memory();
  test_host_mapped_memory();
  test_symbols();
  test_streams_and_limits();

  greet<<<1, 2>>>();
  std::puts("launched");
  CALL(cudaDeviceSynchronize());
  std::puts("done");
  return failure_count;
}
