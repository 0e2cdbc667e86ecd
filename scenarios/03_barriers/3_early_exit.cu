// Adds each of n numbers to the next, round a ring.
__global__ void pairs(const int* in, int* out,
                      int n, int ring) {
  __shared__ int s[96];
  int t = threadIdx.x;
  if (t >= n) return;
  s[t] = in[t];
  __syncthreads();
  out[t] = s[t] + s[(t + 1) % ring];
}
