// One launch of each kind that a recording has to keep. format1.lwr was recorded from this.
#include <cstdio>
#include <cstdlib>

struct View {
  int offset, stride;  // together, their bits look like a device address
  const int* data;
};
struct Node {
  Node* next;
  int value;
};

__constant__ int bias = 1;
__device__ int calls;

__global__ void squares(const int* in, float factor, int* out) {
  out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x] * factor;
}

__global__ void gather(View view, int* out) {
  out[threadIdx.x] = view.data[view.offset + threadIdx.x] + view.stride + bias;
  if (threadIdx.x == 0) printf("call %d\n", ++calls);
}

__global__ void ranks(int* out) {
  int rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  out[blockIdx.x] += rank;
}

__global__ void walk(const Node* node, int* out) {
  for (*out = 0; node != nullptr; node = node->next) *out += node->value;
}

__global__ void racy(int* out) {
  __shared__ int cell[64];
  cell[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = cell[63 - threadIdx.x];
}

int main(int argc, char** argv) {
  int *in, *out, *managed, values[100];
  for (int i = 0; i < 100; ++i) values[i] = i + (argc > 1 ? atoi(argv[1]) : 0);
  cudaMalloc(&in, sizeof values);
  cudaMalloc(&out, 4 * sizeof(int));
  cudaMemset(out, 0, 4 * sizeof(int));
  cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
  squares<<<1, 4>>>(in, 2.0f, out);

  const int ten = 10;
  cudaMemcpyToSymbol(bias, &ten, sizeof ten);
  gather<<<1, 2>>>({3, 8192, in + 20}, out);
  gather<<<1, 2>>>({3, 8192, in + 40}, out + 2);

  cudaMallocManaged(&managed, 4 * sizeof(int));
  for (int i = 0; i < 4; ++i) managed[i] = 100;
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config = {4, 1, 0, nullptr, &cluster, 1};
  cudaLaunchKernelEx(&config, ranks, managed);
  cudaDeviceSynchronize();
  managed[0] = 7;
  void* arguments[] = {&managed};
  cudaLaunchCooperativeKernel((void*)ranks, 4, 1, arguments);

  Node* nodes;
  cudaMalloc(&nodes, 2 * sizeof(Node));
  const Node list[] = {{nodes + 1, 30}, {nullptr, 12}};
  cudaMemcpy(nodes, list, sizeof list, cudaMemcpyHostToDevice);
  walk<<<1, 1>>>(nodes, out);

  racy<<<1, 64>>>(in);
  cudaDeviceSynchronize();
  puts("host code ran");
}
