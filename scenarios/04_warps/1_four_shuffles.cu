// Lanes read one another's registers, with no memory.
__global__ void shuffles(const int* in, int* out, int k) {
  int t = threadIdx.x, v = in[t];
  out[t]      = __shfl_sync(~0u, v, k);
  out[t + 32] = __shfl_up_sync(~0u, v, k);
  out[t + 64] = __shfl_down_sync(~0u, v, k);
  out[t + 96] = __shfl_xor_sync(~0u, v, k);
}
