// Makes the mistake that its argument names, and prints what the runtime returns.
#include <cstdio>
#include <string_view>

__global__ void reverse(int* out) {
  __shared__ int tile[2][32];
  tile[threadIdx.x / 32][threadIdx.x % 32] = threadIdx.x;
  out[threadIdx.x] = tile[1 - threadIdx.x / 32][threadIdx.x % 32];
}

__global__ void store(int* out) { out[threadIdx.x] = 1; }

__global__ void follow(int* links) { links[links[1] % 64] = 1; }

__global__ void unsupported() { asm volatile("pmevent 1;"); }

// Keeps all of `state` in registers.
__global__ void use_many_registers(int* out, int round_count) {
  int state[96];
#pragma unroll
  for (int i = 0; i < 96; ++i) state[i] = threadIdx.x * i;
  for (int round = 0; round < round_count; ++round) {
#pragma unroll
    for (int i = 0; i < 96; ++i) state[i] = state[i] * state[(i + 41) % 96] + round;
  }
  int sum = 0;
#pragma unroll
  for (int i = 0; i < 96; ++i) sum ^= state[i];
  if (threadIdx.x == 0) *out = sum;
}

__global__ void do_nothing() {}

void print_error(cudaError_t error) { std::printf("%s ", cudaGetErrorName(error)); }

int main(int argc, char** argv) {
  const std::string_view mistake = argc > 1 ? argv[1] : "";
  int *out, host[100] = {};
  cudaMalloc(&out, 256);

  if (mistake == "race") {
    for (int i = 0; i < 3; ++i) reverse<<<1, 64>>>(out);
  } else if (mistake == "unwritten") {
    follow<<<1, 1>>>(out);
  } else if (mistake == "copied") {
    cudaMemset(out + 32, 0, 128);
    cudaMemcpy(out + 32, out, 8, cudaMemcpyDeviceToDevice);
    follow<<<1, 1>>>(out + 32);
  } else if (mistake == "null") {
    store<<<1, 1>>>(nullptr);
    print_error(cudaGetLastError());
    store<<<1, 1>>>(out);
    print_error(cudaDeviceSynchronize());
    print_error(cudaGetLastError());
    print_error(cudaMalloc(&out, 4));
    cudaDeviceReset();
    print_error(cudaMalloc(&out, 4));
  } else if (mistake == "calls") {
    print_error(cudaMemcpy(out + 1, host, 256, cudaMemcpyHostToDevice));
    print_error(cudaMemcpy(host, out, 4, cudaMemcpyHostToDevice));
    store<<<1, 2048>>>(out);
    print_error(cudaGetLastError());
    store<<<1, 1, 50000>>>(out);
    print_error(cudaGetLastError());
    print_error(cudaFree(out));
    print_error(cudaMemcpy(host, out, 4, cudaMemcpyDeviceToHost));
    print_error(cudaFree(out));
  } else if (mistake == "graph") {
    cudaGraph_t graph;
    std::printf("before");
    print_error(cudaGraphCreate(&graph, 0));
    print_error(cudaGetLastError());
    for (int i = 0; i < 3; ++i) cudaGraphCreate(&graph, 0);
    // Later work runs, but its faults are not reported.
    reverse<<<1, 64>>>(out);
    print_error(cudaMemcpy(host, out, 256, cudaMemcpyDeviceToHost));
    std::printf("%d ", host[40]);
    print_error(cudaFree(host));
  } else if (mistake == "crash") {
    cudaFuncSetAttribute(store, cudaFuncAttributeClusterDimMustBeSet, 1);
    return *out;
  } else if (mistake == "instruction") {
    unsupported<<<1, 1>>>();
    print_error(cudaDeviceSynchronize());
  } else if (mistake == "registers") {
    for (const int thread_count : {512, 1024}) {
      use_many_registers<<<1, thread_count>>>(out, 1);
      print_error(cudaGetLastError());
    }
  } else if (mistake == "clusters") {
    const auto launch_cluster = [](unsigned block_count) {
      cudaLaunchAttribute attribute{.id = cudaLaunchAttributeClusterDimension};
      attribute.val.clusterDim = {block_count, 1, 1};
      const cudaLaunchConfig_t config{.gridDim = 16, .blockDim = 1, .attrs = &attribute, .numAttrs = 1};
      print_error(cudaLaunchKernelEx(&config, do_nothing));
    };
    for (const unsigned block_count : {8, 3, 16}) launch_cluster(block_count);
    cudaFuncSetAttribute(do_nothing, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    launch_cluster(16);
  } else if (mistake == "frees") {
    for (int i = 0; i < 3; ++i) cudaFree(host + i);
  } else if (mistake == "dereference") {
    return *out;
  } else {
    std::printf("[%s]", mistake.data());
    return argc - 1;
  }
}
