// Runs the steps that its arguments name, with blocking streams a and b and a non-blocking one, n.
// "a:fill" launches a kernel in a; "0" is the default stream, and "t" the thread's own.
#include <map>
#include <string_view>

__global__ void fill(int* data, int first, int step, int value) {
  data[first + step * threadIdx.x] = value;
}

__global__ void peek(const int* data, int* out) {
  out[threadIdx.x] = data[threadIdx.x + 8];
}

__global__ void count(int* data) { atomicAdd(data, 1); }

__global__ void locked(int* data) {
  while (atomicCAS(data, 0, 1) != 0) {}
  __threadfence();
  ++data[1];
  __threadfence();
  atomicExch(data, 0);
}

int main(int argc, char** argv) {
  int *data, *out, *pinned, pageable[64] = {};
  cudaMalloc(&data, 256);
  cudaMalloc(&out, 256 * argc);
  cudaMallocHost(&pinned, 256);
  cudaMemset(data, 0, 256);
  cudaDeviceSynchronize();
  cudaEvent_t event;
  cudaEventCreate(&event);

  std::map<char, cudaStream_t> streams{{'0', nullptr}, {'t', cudaStreamPerThread}};
  for (int index = 1; index < argc; ++index) {
    const char name = argv[index][0];
    if (streams.count(name) == 0) cudaStreamCreateWithFlags(&streams[name], name == 'n');
    const cudaStream_t s = streams[name];
    const std::string_view step = argv[index] + 2;
    if (step == "fill") fill<<<1, 64, 0, s>>>(data, 0, 1, index);
    if (step == "seven") fill<<<1, 64, 0, s>>>(data, 0, 1, 7);
    if (step == "even") fill<<<1, 32, 0, s>>>(data, 0, 2, index);
    if (step == "odd") fill<<<1, 32, 0, s>>>(data, 1, 2, index);
    if (step == "peek") peek<<<1, 32, 0, s>>>(data, out + 64 * index);
    if (step == "count") count<<<1, 32, 0, s>>>(data);
    if (step == "locked") locked<<<1, 1, 0, s>>>(data);
    if (step == "download") cudaMemcpyAsync(pinned, data, 256, cudaMemcpyDefault, s);
    if (step == "upload") cudaMemcpyAsync(data, pinned, 256, cudaMemcpyDefault, s);
    if (step == "get") cudaMemcpy(pageable, data, 256, cudaMemcpyDefault);
    if (step == "put") cudaMemcpy(data, pageable, 256, cudaMemcpyDefault);
    if (step == "clear") cudaMemset(data, 0, 256);
    if (step == "allocate") cudaMallocAsync(&data, 256, s);
    if (step == "release") cudaFreeAsync(data, s);
    if (step == "free") cudaFreeHost(pinned);
    if (step == "record") cudaEventRecord(event, s);
    if (step == "await") cudaStreamWaitEvent(s, event);
    if (step == "event") cudaEventSynchronize(event);
    if (step == "sync") cudaStreamSynchronize(s);
    if (step == "query") while (cudaStreamQuery(s) != cudaSuccess) {}
    if (step == "device") cudaDeviceSynchronize();
    if (step == "destroy") cudaStreamDestroy(s);
  }
}
