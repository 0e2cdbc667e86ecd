// c = a * b for 32 x 32 matrices, in tiles of 16 x 16.
__global__ void matmul(const int* a, const int* b, int* c,
                       bool first, bool second) {
  __shared__ int as[16][16], bs[16][16];
  int x = threadIdx.x, col = blockIdx.x * 16 + x;
  int y = threadIdx.y, row = blockIdx.y * 16 + y;
  int sum = 0;
  for (int tile = 0; tile < 32; tile += 16) {
    as[y][x] = a[row * 32 + tile + x];
    bs[y][x] = b[(tile + y) * 32 + col];
    if (first) __syncthreads();
    for (int k = 0; k < 16; ++k)
      sum += as[y][k] * bs[k][x];
    if (second) __syncthreads();
  }
  c[row * 32 + col] = sum;
}
