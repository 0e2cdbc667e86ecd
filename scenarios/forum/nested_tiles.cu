// Multiplies every tile of a with every tile of b.
constexpr int kTile = 64;

__global__ void all_pairs(const int* a, const int* b, int tiles, int* out) {
  extern __shared__ int outer[];
#if TWO_EXTERNS
  extern __shared__ int inner[];
#else
  int* inner = outer + kTile;
#endif
  const int t = threadIdx.x, other = kTile - 1 - t;
  int sum = 0;
  for (int i = 0; i < tiles; ++i) {
    outer[t] = a[i * kTile + t];
    if (FIRST_BARRIER) __syncthreads();
    for (int j = 0; j < tiles; ++j) {
      inner[t] = b[j * kTile + t];
      __syncthreads();
      sum += outer[other] * inner[other];
      if (LAST_BARRIER) __syncthreads();
    }
  }
  out[t] = sum;
}
