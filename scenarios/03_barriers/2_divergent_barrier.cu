// Reverses the first n numbers.
__global__ void inside(const int* in, int* out, int n) {
  __shared__ int s[64];
  int t = threadIdx.x, v = 0;
  if (t < n) {
    s[t] = in[t];
    __syncthreads();
    v = s[n - 1 - t];
  }
  __syncwarp();  // waits for the rest of the warp
  out[t] = v;
}

// The same, with a barrier that every thread reaches.
__global__ void outside(const int* in, int* out, int n) {
  __shared__ int s[64];
  int t = threadIdx.x, v = 0;
  if (t < n) s[t] = in[t];
  __syncthreads();
  if (t < n) v = s[n - 1 - t];
  __syncwarp();
  out[t] = v;
}
