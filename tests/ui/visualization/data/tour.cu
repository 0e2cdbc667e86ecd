// One of each event that the window has a picture for.
__global__ void tour(const int* in, int* out, int* count) {
  __shared__ int tile[256];
  const int t = threadIdx.x;
  int value = in[t];
  tile[t * 4] = value;
#ifndef RACY
  __syncthreads();
#endif
  value += tile[252];
  if (t % 32 < 8) {
    atomicAdd(count, 1);
  }
  value = __shfl_xor_sync(~0u, value, 2);
  out[t * 2] = __any_sync(~0u, t == 3) ? value : 7;
}
