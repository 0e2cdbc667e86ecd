__device__ float warp_max(float v) {
  for (int d = 16; d > 0; d /= 2)
    v = fmaxf(v, __shfl_xor_sync(~0u, v, d));
  return v;
}

__device__ float warp_sum(float v) {
  for (int d = 16; d > 0; d /= 2)
    v += __shfl_xor_sync(~0u, v, d);
  return v;
}

__global__ void naive(const float* x, float* y, int n) {
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += 32)
    sum += expf(x[i]);
  sum = warp_sum(sum);
  for (int i = threadIdx.x; i < n; i += 32)
    y[i] = expf(x[i]) / sum;
}

__global__ void safe(const float* x, float* y, int n) {
  float top = -1e30f, sum = 0;
  for (int i = threadIdx.x; i < n; i += 32)
    top = fmaxf(top, x[i]);
  top = warp_max(top);
  for (int i = threadIdx.x; i < n; i += 32)
    sum += expf(x[i] - top);
  sum = warp_sum(sum);
  for (int i = threadIdx.x; i < n; i += 32)
    y[i] = expf(x[i] - top) / sum;
}

__global__ void online(const float* x, float* y, int n) {
  float mine = -1e30f, sum = 0;
  for (int i = threadIdx.x; i < n; i += 32) {
    float next = fmaxf(mine, x[i]);
    sum = sum * expf(mine - next) + expf(x[i] - next);
    mine = next;
  }
  float top = warp_max(mine);
  sum = warp_sum(sum * expf(mine - top));
  for (int i = threadIdx.x; i < n; i += 32)
    y[i] = expf(x[i] - top) / sum;
}
