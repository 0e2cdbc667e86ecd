// Sums 64 numbers. One warp does the last six steps, with no __syncthreads().
__global__ void total(const int* in, int* out) {
  __shared__ CELL s[64];  // int, or volatile int
  const int t = threadIdx.x;
  s[t] = in[t];
  __syncthreads();
  if (t >= 32) return;
#if SYNC
  for (int step = 32; step > 0; step /= 2) {
    const int sum = s[t] + s[t + step];
    __syncwarp();
    s[t] = sum;
    __syncwarp();
  }
#else
  s[t] += s[t + 32];
  s[t] += s[t + 16];
  s[t] += s[t + 8];
  s[t] += s[t + 4];
  s[t] += s[t + 2];
  s[t] += s[t + 1];
#endif
  if (t == 0) *out = s[0];
}
