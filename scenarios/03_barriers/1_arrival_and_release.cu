// Reverses 128 numbers through shared memory.
__global__ void reverse(const int* in, int* out, bool wait) {
  __shared__ int s[128];
  int t = threadIdx.x;
  s[t] = in[t];
  if (wait) __syncthreads();
  out[t] = s[127 - t];
}
