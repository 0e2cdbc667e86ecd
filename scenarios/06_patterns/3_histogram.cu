__global__ void plain(const int* in, int* bins) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  bins[in[i]] += 1;
}

__global__ void atomic(const int* in, int* bins) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&bins[in[i]], 1);
}

// Each block counts in a copy of its own.
__global__ void copies(const int* in, int* bins) {
  __shared__ int mine[8];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (t < 8) mine[t] = 0;
  __syncthreads();
  atomicAdd(&mine[in[i]], 1);
  __syncthreads();
  if (t < 8) atomicAdd(&bins[t], mine[t]);
}
