// Blocks of 32 x 32 threads multiply square matrices, a tile at a time.
__global__ void multiply(const float* a, const float* b, float* c, int n) {
  __shared__ float left[32][32], right[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
  float sum = 0;
  for (int tile = 0; tile < n; tile += 32) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

// Rewrites a large array in place, so that snapshots have old pages to keep.
__global__ void rewrite(float* data, int rounds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = data[i];
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) value = value * 0.5f + round;
  data[i] = value;
}
