__global__ void interleaved(const int* in, int* out) {
  __shared__ int s[256];
  int t = threadIdx.x;
  s[t] = in[t];
  for (int d = 1; d < blockDim.x; d *= 2) {
    __syncthreads();
    if (t % (2 * d) == 0)
      s[t] += s[t + d];
  }
  if (t == 0) *out = s[0];
}

__global__ void strided(const int* in, int* out) {
  __shared__ int s[256];
  int t = threadIdx.x;
  s[t] = in[t];
  for (int d = 1; d < blockDim.x; d *= 2) {
    __syncthreads();
    int i = 2 * d * t;
    if (i < blockDim.x)
      s[i] += s[i + d];
  }
  if (t == 0) *out = s[0];
}

__global__ void sequential(const int* in, int* out) {
  __shared__ int s[256];
  int t = threadIdx.x;
  s[t] = in[t];
  for (int d = blockDim.x / 2; d > 0; d /= 2) {
    __syncthreads();
    if (t < d)
      s[t] += s[t + d];
  }
  if (t == 0) *out = s[0];
}

__global__ void shuffled(const int* in, int* out) {
  __shared__ int s[8];
  int t = threadIdx.x, v = in[t];
  for (int d = 16; d > 0; d /= 2)
    v += __shfl_down_sync(~0u, v, d);
  if (t % 32 == 0) s[t / 32] = v;
  __syncthreads();
  if (t >= 8) return;
  v = s[t];
  for (int d = 4; d > 0; d /= 2)
    v += __shfl_xor_sync(0xff, v, d);
  if (t == 0) *out = v;
}
